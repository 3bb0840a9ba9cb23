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

// From 1.2 on, runc starts itself again from an overlay of the directory that it is in. An overlay does
// not show what is mounted in that directory, so a container must be given a directory, and not the file alone.

// runcCopyLock keeps the starts that run side by side from each making the shared copy.
var runcCopyLock sync.Mutex

// stageRunc returns a directory that has the program runc, and nothing that a container must not see.
func stageRunc(in local.Instance, u user, runc string) (string, error) {
	if runc == runcPath {
		return runcDir, nil
	}
	runc, err := filepath.EvalSymlinks(runc)
	if err != nil {
		return "", errors.Trace(err)
	}
	// The base host shows the system's directories anyway. Rootless, they are also all that a container cannot change.
	if inSystemDir(runc) && filepath.Base(runc) == "runc" && (in.Base == local.HostBase || u == rootless) {
		return filepath.Dir(runc), nil
	}
	dir := filepath.Join(in.Dir, "tools")
	if err := os.RemoveAll(dir); err != nil {
		return "", errors.Trace(err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", errors.Trace(err)
	}
	// The container's user must enter it, whatever the umask is.
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", errors.Trace(err)
	}
	if u == rootless {
		// Its root may write whatever the user may, so it shares no copy with other containers.
		return dir, errors.Annotatef(refreshCopy(runc, filepath.Join(dir, "runc")), "cannot copy %s", runc)
	}
	// A hard link keeps its content when the host's runc is upgraded, and the shared copy with it.
	runcCopyLock.Lock()
	defer runcCopyLock.Unlock()
	shared := filepath.Join(filepath.Dir(in.Dir), "runc")
	if err := refreshCopy(runc, shared); err != nil {
		return "", errors.Annotatef(err, "cannot copy %s", runc)
	}
	return dir, errors.Trace(os.Link(shared, filepath.Join(dir, "runc")))
}

// refreshCopy copies a program, unless the copy already has its size and its time.
func refreshCopy(original, path string) error {
	source, err := os.Open(original)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	wanted, err := source.Stat()
	if err != nil {
		return err
	}
	found, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && found.Size() == wanted.Size() && found.ModTime().Equal(wanted.ModTime()) {
		return nil
	}

	// A child that is forked while the copy is open for writing would inherit it
	// for a moment, in which running the copy fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, source); err != nil {
		return err
	}
	if err := os.Chtimes(file.Name(), wanted.ModTime(), wanted.ModTime()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
