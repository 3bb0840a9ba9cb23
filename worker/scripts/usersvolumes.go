package scripts

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/account"
)

// backupSuffix ends the name of something of a user's that one of the machine's files has taken the place of.
const backupSuffix = ".croft-old"

// usersVolumes are the paths of a claim's volumes. After a rebuild they have whatever their user has put there, so
// root loses nothing in them, and follows no link out of them.
type usersVolumes []string

// find returns the innermost volume that a path is below, and the path's name in it.
func (v usersVolumes) find(path string) (volume, name string, found bool) {
	for _, candidate := range v {
		rest, isBelow := strings.CutPrefix(filepath.Clean(path), filepath.Clean(candidate)+"/")
		if isBelow && len(candidate) > len(volume) {
			volume, name, found = candidate, rest, true
		}
	}
	return volume, name, found
}

// clearWay moves aside what a user has put where a file, or one of its directories, is to be.
func (v usersVolumes) clearWay(path string, file work.File) error {
	volume, name, found := v.find(path)
	if !found {
		return nil
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	reached := ""
	for element := range strings.SplitSeq(name, "/") {
		reached = filepath.Join(reached, element)
		_, err := root.Lstat(reached)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if reached != name && !isDirectoryIn(root, reached) {
			return moveAside(root, reached)
		}
	}

	if isReplaceable(root, name, file) {
		return nil
	}
	return moveAside(root, name)
}

// isDirectoryIn is false for a link that leads out of the root.
func isDirectoryIn(root *os.Root, name string) bool {
	info, err := root.Stat(name)
	return err == nil && info.IsDir()
}

// isReplaceable reports whether nothing of a user's is lost if a file takes the place of the one that is there.
func isReplaceable(root *os.Root, name string, file work.File) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	isAgents := ownerOf(info) == os.Geteuid()
	if isAgents && file.Owner == "" {
		return true
	}
	if info.Size() != int64(len(file.Content)) {
		return false
	}
	content, err := root.ReadFile(name)
	return err == nil && bytes.Equal(content, file.Content)
}

// moveAside renames something without replacing what an earlier rebuild has saved.
func moveAside(root *os.Root, name string) error {
	backup := name + backupSuffix
	for n := 2; ; n++ {
		if _, err := root.Lstat(backup); err != nil {
			return root.Rename(name, backup)
		}
		backup = fmt.Sprintf("%s%s.%d", name, backupSuffix, n)
	}
}

// writeFile writes a file at any path of the machine.
func (v usersVolumes) writeFile(path string, file work.File) error {
	volume, name, found := v.find(path)
	if !found {
		return writeFile(path, file)
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	created, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = created.Close() }()

	if _, err := created.Write(file.Content); err != nil {
		return err
	}
	if err := created.Chmod(file.Mode); err != nil {
		return err
	}
	return created.Sync()
}

// giveVolumeTo makes a user the owner of a volume. If the user had another id on the claim's previous machine,
// all that has that id gets the new one.
func giveVolumeTo(owner, volume string) error {
	user, err := account.LookUp(owner)
	if err != nil || user.IsAgentsOwn() {
		return err
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(".")
	if err != nil {
		return err
	}

	previous := ownerOf(info)
	if previous != os.Geteuid() && previous != int(user.Credential.Uid) {
		if err := changeOwnerBelow(root, previous, user); err != nil {
			return err
		}
	}

	// The volume itself comes last, so a try that is cut off is repeated. Everybody may write in a new one, which
	// has to do on a rootless machine, where nothing can change hands.
	if user.Give(volume) != nil {
		return nil
	}
	return os.Chmod(volume, 0o755)
}

func changeOwnerBelow(root *os.Root, previous int, user account.Account) error {
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil || ownerOf(info) != previous {
			return err
		}
		return root.Lchown(name, int(user.Credential.Uid), int(user.Credential.Gid))
	})
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// giveTo makes a user the owner of any path of the machine.
func (v usersVolumes) giveTo(owner, path string) error {
	volume, name, found := v.find(path)
	if !found {
		return giveTo(owner, path)
	}
	user, err := account.LookUp(owner)
	if err != nil || user.IsAgentsOwn() {
		return err
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return root.Lchown(name, int(user.Credential.Uid), int(user.Credential.Gid))
}
