package oci

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/internal/local"
)

// Every container gets the host's runc, so that it can start containers of its own. From version
// 1.2 on, runc executes itself again from an overlay of the directory that it is in. An overlay
// does not show files that are mounted into that directory. So runc must be mounted into a
// container with a whole directory, and not as a single file.

// sharedCopyLock keeps concurrent starts from each making the shared copy of runc.
var sharedCopyLock sync.Mutex

// runcDirFor returns a directory on the host to mount into a container. The directory has the
// program "runc", and nothing that the container must not see. If need be, runc is copied.
func runcDirFor(inst local.Instance, p privilege, runc string, hostHasRuncDir bool) (string, error) {
	if runc == runcPath && hostHasRuncDir {
		// This host is an oci machine itself, and passes on the directory that it was given. A machine
		// that release 0.1.0 has booted was given only the file, which is copied like any other.
		return runcDir, nil
	}
	runc, err := filepath.EvalSymlinks(runc)
	if err != nil {
		return "", errors.Trace(err)
	}

	// A container on the base host sees the system directories anyway. For a rootless container,
	// they are also the only place where a runc can be shared that the container cannot change.
	isSystemRunc := isInSystemDir(runc) && filepath.Base(runc) == "runc"
	mayShowSystemDir := inst.Base == local.HostBase || p == rootless
	if isSystemRunc && mayShowSystemDir {
		return filepath.Dir(runc), nil
	}

	dir := filepath.Join(inst.Dir, "tools")
	if err := recreatePublicDir(dir); err != nil {
		return "", errors.Trace(err)
	}
	ownRunc := filepath.Join(dir, "runc")
	if p == rootless {
		// A rootless container's root may write whatever the host's user may. So that it cannot
		// change the runc of other containers, it shares no copy with them.
		if err := copyIfChanged(runc, ownRunc); err != nil {
			return "", errors.Annotatef(err, "cannot copy %s", runc)
		}
		return dir, nil
	}

	sharedCopy := filepath.Join(filepath.Dir(inst.Dir), "runc")
	if err := linkToSharedCopy(runc, sharedCopy, ownRunc); err != nil {
		return "", err
	}
	return dir, nil
}

// recreatePublicDir makes an empty directory that the container's user can enter, whatever the
// umask.
func recreatePublicDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// linkToSharedCopy brings the shared copy of runc up to date, and makes a hard link to it. The link
// keeps its content when the host's runc is upgraded and the shared copy is replaced.
func linkToSharedCopy(runc, sharedCopy, link string) error {
	sharedCopyLock.Lock()
	defer sharedCopyLock.Unlock()
	if err := copyIfChanged(runc, sharedCopy); err != nil {
		return errors.Annotatef(err, "cannot copy %s", runc)
	}
	return errors.Trace(os.Link(sharedCopy, link))
}

// copyIfChanged copies a program, unless the copy already has the program's size and time.
func copyIfChanged(originalPath, copyPath string) error {
	original, err := os.Open(originalPath)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	originalInfo, err := original.Stat()
	if err != nil {
		return err
	}

	copyInfo, err := os.Stat(copyPath)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case copyInfo.Size() == originalInfo.Size() && copyInfo.ModTime().Equal(originalInfo.ModTime()):
		return nil
	}
	return replaceProgram(copyPath, original, originalInfo)
}

// replaceProgram atomically writes an executable file that has the content and the time of another.
func replaceProgram(path string, content io.Reader, original fs.FileInfo) error {
	// No child may be forked while the file is open for writing. The child would inherit the
	// descriptor for a moment, in which running the program fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := os.Chtimes(file.Name(), original.ModTime(), original.ModTime()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
