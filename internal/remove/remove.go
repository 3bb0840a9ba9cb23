// Package remove deletes what other programs have made.
package remove

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"
)

// All also removes the directories from which a program has taken the permissions.
func All(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return errors.Trace(os.RemoveAll(path))
}
