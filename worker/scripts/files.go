package scripts

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/account"
)

// WriteFiles writes the machine's files to their destinations. It does so only once on a machine,
// because setup may have changed them since.
func (h *Host) WriteFiles(kit work.Kit) error {
	if len(kit.Files) == 0 {
		return nil
	}
	if _, err := os.Stat(h.filesPlacedMarker()); err == nil {
		return nil
	}

	volumes := usersVolumes(kit.UsersVolumes)
	for _, file := range kit.Files {
		if err := volumes.clearWay(h.destination(file), file); err != nil {
			return errors.Annotatef(withoutPath(err), "cannot write %s", file.Path)
		}
	}
	if err := h.refuseDirectories(kit.Files); err != nil {
		return err
	}
	if err := h.MakeDirs(); err != nil {
		return err
	}
	owners := ownersByPath{}
	for _, file := range kit.Files {
		if file.Owner != "" {
			owners.add(h.destination(file), file.Owner)
		}
	}
	for _, file := range kit.Files {
		if err := volumes.writeFile(h.destination(file), file); err != nil {
			return errors.Annotatef(withoutPath(err), "cannot write %s", file.Path)
		}
	}
	return durable.WriteJSON(h.filesPlacedMarker(), owners)
}

// destination returns a file's absolute path on the machine.
func (d Dir) destination(file work.File) string {
	if filepath.IsAbs(file.Path) {
		return file.Path
	}
	return filepath.Join(d.WorkDir(), file.Path)
}

// refuseDirectories checks all destinations before any is written. It follows links, because a
// link to a directory, such as /lib, would otherwise be replaced by the file.
func (d Dir) refuseDirectories(files []work.File) error {
	for _, file := range files {
		info, err := os.Stat(d.destination(file))
		if err == nil && info.IsDir() {
			return errors.Errorf(
				"cannot write %s: it is a directory; to put the file in it, end the destination with /", file.Path)
		}
	}
	return nil
}

func writeFile(path string, file work.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	if err := durable.WriteFile(path, file.Content); err != nil {
		return err
	}
	return os.Chmod(path, file.Mode)
}

// withoutPath returns only the system's reason for an error. The path in the error may be that of
// a temporary file, which tells the user nothing.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// GrantAccess lets a user make files in the work directory, and read the machine's files that are there.
// Those files stay root's, or run could change what teardown runs.
func (h *Host) GrantAccess(userName string, files []work.File) error {
	user, err := account.LookUp(userName)
	if err != nil {
		return err
	}
	if user.IsAgentsOwn() {
		return nil
	}
	if dir := h.closedAncestor(); dir != "" {
		return errors.Errorf(
			"user %s cannot enter %s; a machine of the type process has no user but the controller's", userName, dir)
	}
	if err := h.MakeDirs(); err != nil {
		return err
	}

	gid := int(user.Credential.Gid)
	if err := os.Chown(h.WorkDir(), unchangedID, gid); err != nil {
		return errors.Annotatef(err, "cannot give user %s a directory, which a rootless machine never can", userName)
	}
	for _, file := range files {
		if filepath.IsAbs(file.Path) || file.Owner != "" {
			continue
		}
		if err := shareWithGroup(h.destination(file), gid); err != nil {
			return errors.Trace(err)
		}
	}

	// The sticky bit keeps the user from removing or renaming root's files.
	if err := os.Chmod(h.WorkDir(), 0o770|fs.ModeSticky); err != nil {
		return errors.Trace(err)
	}
	// Anybody may now pass through the agent's directory. Each private file there has its own mode.
	return errors.Trace(os.Chmod(string(h.Dir), 0o711))
}

// closedAncestor returns a directory above the agent's that other users may not enter, or "".
func (d Dir) closedAncestor() string {
	const othersMayEnter = 0o001
	for dir := filepath.Dir(string(d)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err == nil && info.Mode()&othersMayEnter == 0 {
			return dir
		}
	}
	return ""
}

// shareWithGroup gives a file to a group, which may then read it. It skips a file that setup has
// removed, or has replaced with a link or a directory.
func shareWithGroup(path string, gid int) error {
	info, err := os.Lstat(path)
	isRegularFile := err == nil && info.Mode().IsRegular()
	if !isRegularFile {
		return nil
	}
	if err := os.Chown(path, unchangedID, gid); err != nil {
		return err
	}
	return os.Chmod(path, sharedMode(info.Mode().Perm()))
}

// sharedMode lets the group read and run what the owner may, and lets only the owner write.
func sharedMode(mode fs.FileMode) fs.FileMode {
	const ownerReadsAndRuns, groupAndOthersWrite = 0o500, 0o022
	groupReadsAndRuns := (mode & ownerReadsAndRuns) >> 3
	return (mode &^ groupAndOthersWrite) | groupReadsAndRuns
}
