// Package durable writes files so that they survive a power cut.
package durable

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
)

// WriteFile replaces a private file, whole or not at all.
func WriteFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return errors.Trace(err)
	}
	return SyncDir(filepath.Dir(path))
}

// WriteJSON is WriteFile for a value.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return errors.Trace(err)
	}
	return WriteFile(path, data)
}

// SyncDir has the names in a directory on disk.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = dir.Close() }()
	return errors.Trace(dir.Sync())
}
