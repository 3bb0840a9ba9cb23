// Package durable writes files so that they survive a power cut.
package durable

import (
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

// SyncDir has the names in a directory on disk.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = dir.Close() }()
	return errors.Trace(dir.Sync())
}
