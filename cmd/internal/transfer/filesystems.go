package transfer

import (
	"io"
	"io/fs"
	"os"

	"github.com/pkg/sftp"
)

// A FileSystem is one end of a copy. Its methods are like the functions of package os.
type FileSystem interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.FileInfo, error)
	ReadLink(path string) (string, error)
	Open(path string) (io.ReadCloser, error)

	// Create empties a file that exists, and gives the mode only to a new one.
	Create(path string, mode fs.FileMode) (io.WriteCloser, error)
	Mkdir(path string, mode fs.FileMode) error
	Symlink(target, path string) error
	Remove(path string) error
}

// Local is the FileSystem of this computer.
type Local struct{}

// Stat implements FileSystem.
func (Local) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir implements FileSystem.
func (Local) ReadDir(path string) ([]fs.FileInfo, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdir(0)
}

// ReadLink implements FileSystem.
func (Local) ReadLink(path string) (string, error) { return os.Readlink(path) }

// Open implements FileSystem.
func (Local) Open(path string) (io.ReadCloser, error) { return os.Open(path) }

// Create implements FileSystem.
func (Local) Create(path string, mode fs.FileMode) (io.WriteCloser, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
}

// Mkdir implements FileSystem.
func (Local) Mkdir(path string, mode fs.FileMode) error { return os.Mkdir(path, mode) }

// Symlink implements FileSystem.
func (Local) Symlink(target, path string) error { return os.Symlink(target, path) }

// Remove implements FileSystem.
func (Local) Remove(path string) error { return os.Remove(path) }

// Remote is the FileSystem of a machine.
type Remote struct{ *sftp.Client }

// Open implements FileSystem.
func (r Remote) Open(path string) (io.ReadCloser, error) { return r.Client.Open(path) }

// Create implements FileSystem. A new file has its mode before it has any content.
func (r Remote) Create(path string, mode fs.FileMode) (io.WriteCloser, error) {
	if _, err := r.Stat(path); err == nil {
		return r.OpenFile(path, os.O_WRONLY|os.O_TRUNC)
	}

	file, err := r.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	if err := file.Chmod(mode); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Mkdir implements FileSystem.
func (r Remote) Mkdir(path string, mode fs.FileMode) error {
	if err := r.Client.Mkdir(path); err != nil {
		return err
	}
	return r.Chmod(path, mode)
}
