package oci

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/internal/durable"
)

// A treeEntry describes a directory, a file or a symbolic link to create for a container.
type treeEntry struct {
	// path is the entry's place in its tree, in which "/" is the top.
	path string

	// mode has the entry's type and its permissions.
	mode fs.FileMode

	// content is that of a file, or the target of a link.
	content string
}

func dirEntry(path string, permissions fs.FileMode) treeEntry {
	return treeEntry{path: path, mode: fs.ModeDir | permissions}
}

func fileEntry(path, content string) treeEntry {
	return treeEntry{path: path, mode: 0o644, content: content}
}

func linkEntry(path, target string) treeEntry {
	return treeEntry{path: path, mode: fs.ModeSymlink, content: target}
}

// createTree creates the entries below top, in order, and gives them to the container's root user.
func (ids idRange) createTree(top string, entries ...treeEntry) error {
	for _, entry := range entries {
		path := filepath.Join(top, entry.path)
		if err := entry.createAt(path); err != nil {
			return err
		}
		if err := ids.chownToContainerRoot(path); err != nil {
			return err
		}
		if entry.mode.Type() == fs.ModeSymlink {
			continue
		}
		// The permissions are set in a step of their own, so that the umask does not change them.
		if err := os.Chmod(path, entry.mode); err != nil {
			return err
		}
	}
	return nil
}

// syncFiles flushes those of the entries below top that are files.
func syncFiles(top string, entries []treeEntry) error {
	// A file system commits at once all the flushes that are waiting.
	var flushes errgroup.Group
	for _, entry := range entries {
		if entry.mode.IsRegular() {
			flushes.Go(func() error { return durable.Sync(filepath.Join(top, entry.path)) })
		}
	}
	return flushes.Wait()
}

// createAt creates the entry with private permissions. A directory may already exist.
func (e treeEntry) createAt(path string) error {
	switch e.mode.Type() {
	case fs.ModeDir:
		return os.MkdirAll(path, 0o700)
	case fs.ModeSymlink:
		return os.Symlink(e.content, path)
	default:
		return os.WriteFile(path, []byte(e.content), 0o600)
	}
}

// pathExists reports whether anything can be found at path, even a link that leads nowhere.
func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isDir reports whether path is a directory, or a link to one.
func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
