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
	return SyncDir(dir)
}

// WriteJSON encodes a value as JSON, and writes it with WriteFile.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return errors.Trace(err)
	}
	return WriteFile(path, data)
}

// SyncDir flushes a directory's entries to disk. Until then, a power cut can undo the creation,
// renaming or removal of a file in the directory.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = dir.Close() }()
	return errors.Trace(dir.Sync())
}
