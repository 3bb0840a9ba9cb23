package scripts

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
)

func (d Dir) destination(f work.File) string {
	if filepath.IsAbs(f.Path) {
		return f.Path
	}
	return filepath.Join(d.Work(), f.Path)
}

// Place puts files in place, unless it has done so before: setup may have changed them.
func (h *Host) Place(files []work.File) error {
	done := h.own("files", ".done")
	if _, err := os.Stat(done); err == nil || len(files) == 0 {
		return nil
	}
	// Nothing is written unless all can be. A link to a directory, such as /lib, would be replaced by the file.
	for _, f := range files {
		if info, err := os.Stat(h.destination(f)); err == nil && info.IsDir() {
			return errors.Errorf("cannot write %s: it is a directory; to put the file in it, end the destination with /", f.Path)
		}
	}
	if err := h.Make(); err != nil {
		return err
	}
	for _, f := range files {
		if err := place(h.destination(f), f); err != nil {
			// The cause names a temporary file, which tells the user nothing.
			if errno, ok := errors.AsType[syscall.Errno](err); ok {
				err = errno
			}
			return errors.Annotatef(err, "cannot write %s", f.Path)
		}
	}
	return durable.WriteFile(done, nil)
}

func place(path string, f work.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := durable.WriteFile(path, f.Content); err != nil {
		return err
	}
	return os.Chmod(path, f.Mode)
}

// Admit lets a user make files of their own in the scripts' directory, and read those that
// were placed there. They stay root's, or run could change what teardown runs.
func (h *Host) Admit(name string, files []work.File) error {
	who, err := lookUp(name)
	if err != nil || who.credential == nil {
		return err
	}
	for dir := filepath.Dir(string(h.Dir)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return errors.Errorf("user %s cannot enter %s; a machine of the type process has no user but the controller's", name, dir)
		}
	}
	gid := int(who.credential.Gid)
	if err := h.Make(); err != nil {
		return err
	}
	if err := os.Chown(h.Work(), -1, gid); err != nil {
		return errors.Annotatef(err, "cannot give user %s a directory, which a rootless machine never can", name)
	}
	for _, f := range files {
		path := h.destination(f)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(f.Path) {
			mode := info.Mode().Perm()
			if err := os.Chown(path, -1, gid); err != nil {
				return errors.Trace(err)
			}
			// The group may read and run what the owner may, and nobody else may write.
			if err := os.Chmod(path, mode&^0o022|mode&0o500>>3); err != nil {
				return errors.Trace(err)
			}
		}
	}
	if err := os.Chmod(h.Work(), 0o770|fs.ModeSticky); err != nil {
		return errors.Trace(err)
	}
	// All that is private in the agent's directory has a mode of its own that says so.
	return errors.Trace(os.Chmod(string(h.Dir), 0o711))
}

// An account is who a script runs as. Its credential is nil for the agent's own user.
type account struct {
	credential *syscall.Credential
	env        map[string]string
}

// lookUp finds a user by name, or by UID or UID:GID, for which there need be no entry.
func lookUp(name string) (account, error) {
	if name == "" {
		return account{}, nil
	}
	uid, gid, _ := strings.Cut(name, ":")
	found, err := user.Lookup(name)
	if name[0] >= '0' && name[0] <= '9' {
		if found, err = user.LookupId(uid); err != nil {
			found, err = &user.User{Uid: uid, Gid: uid, Username: uid, HomeDir: "/"}, nil
		}
	}
	if err != nil {
		return account{}, errors.Errorf("the machine has no user %q; have setup add it", name)
	}
	number := func(s string) uint32 { n, _ := strconv.ParseUint(s, 10, 32); return uint32(n) }
	who := account{env: map[string]string{"HOME": found.HomeDir, "USER": found.Username, "LOGNAME": found.Username}}
	if int(number(found.Uid)) == os.Geteuid() {
		return who, nil
	}
	who.credential = &syscall.Credential{Uid: number(found.Uid), Gid: number(cmp.Or(gid, found.Gid))}
	groups, _ := found.GroupIds() // it then has only its own
	for _, group := range groups {
		who.credential.Groups = append(who.credential.Groups, number(group))
	}
	return who, nil
}
