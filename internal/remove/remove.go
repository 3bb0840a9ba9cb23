// Package remove deletes trees of files that other programs have made, and may have made
// read-only or given away.
package remove

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/subids"
)

// All is like os.RemoveAll, but it also removes directories that their owner may not read or
// write, such as those of Go's module cache, and those that belong to a user of a rootless container.
func All(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	restorePermissions(path)
	err := os.RemoveAll(path)
	if !errors.Is(err, fs.ErrPermission) {
		return errors.Trace(err)
	}

	subordinate, hasIDs := subids.Own()
	if !hasIDs {
		return errors.Trace(err)
	}
	// If this fails for some files, the removal names one of them.
	_ = subordinate.Reclaim(context.Background(), path)
	restorePermissions(path)
	return errors.Trace(os.RemoveAll(path))
}

// restorePermissions gives the owner full access to every directory in a tree. It ignores errors,
// since the removal that follows reports whatever is still in its way.
func restorePermissions(root string) {
	// WalkDir visits a directory before it reads it, and follows no symbolic link.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
