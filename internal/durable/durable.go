// Package durable writes files so that they survive a power cut, and tells how much room a disk
// has left.
package durable

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
)

// WriteFile creates or replaces a file atomically: after a crash, the file has either its old
// content or all of data. A new file is readable only by its owner. A file that is replaced keeps
// its permissions.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return errors.Trace(err)
	}
	return Sync(dir)
}

// WriteJSON encodes a value as JSON, and writes it with WriteFile.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return errors.Trace(err)
	}
	return WriteFile(path, data)
}

// ReadJSON reads what WriteJSON has written.
func ReadJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Annotatef(json.Unmarshal(data, into), "cannot read %s", path)
}

// Sync flushes a file's content, or a directory's entries, to disk. Until then, a power cut can undo a
// write to the file, or the creation, renaming or removal of a file in the directory.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	return errors.Trace(file.Sync())
}
