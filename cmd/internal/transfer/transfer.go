// Package transfer copies files and directories between this computer and a machine, for croft cp. Begin with Copier.
package transfer

import (
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/juju/errors"
)

// A Copier copies from one file system to another.
type Copier struct {
	From, To FileSystem

	// Warn is told of each file that is left out, such as a socket.
	Warn func(string)
}

// Copy works as cp -R does. It follows a link that is named, and copies those that it finds as links.
func (c Copier) Copy(source, destination string) error {
	info, err := c.From.Stat(source)
	if err != nil {
		return cannot("read", source, err)
	}

	existing, err := c.To.Stat(destination)
	switch {
	case err == nil && existing.IsDir():
		// As with cp, a source such as "." or ".." has its content copied.
		if name := path.Base(source); name != ".." {
			destination = path.Join(destination, name)
		}
	case strings.HasSuffix(destination, "/") && !info.IsDir():
		return errors.Errorf("cannot write %s: there is no such directory", destination)
	}
	return c.copyEntry(source, destination, info)
}

func (c Copier) copyEntry(source, destination string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return c.copyDirectory(source, destination, info.Mode().Perm())
	case info.Mode().IsRegular():
		return c.copyFile(source, destination, info.Mode().Perm())
	case info.Mode()&fs.ModeSymlink != 0:
		return c.copyLink(source, destination)
	default:
		c.Warn(source + " is left out, since it is neither a file, a directory nor a link")
		return nil
	}
}

func (c Copier) copyDirectory(source, destination string, mode fs.FileMode) error {
	entries, err := c.From.ReadDir(source)
	if err != nil {
		return cannot("read", source, err)
	}
	if existing, err := c.To.Stat(destination); err != nil || !existing.IsDir() {
		const ownerMayFill = 0o700
		if err := c.To.Mkdir(destination, mode|ownerMayFill); err != nil {
			return cannot("make", destination, err)
		}
	}

	for _, entry := range entries {
		if err := c.copyInto(source, destination, entry); err != nil {
			return err
		}
	}
	return nil
}

// copyInto copies one entry of a directory. A machine may be hostile, so nothing that it lists may lead out of the
// destination: neither a name, nor a link that an earlier entry has made.
func (c Copier) copyInto(sourceDir, destinationDir string, entry fs.FileInfo) error {
	name := entry.Name()
	if name == "." || name == ".." || name == "" || strings.Contains(name, "/") {
		return errors.Errorf("%s lists an entry with the name %q", sourceDir, name)
	}

	destination := path.Join(destinationDir, name)
	if _, err := c.To.ReadLink(destination); err == nil {
		if err := c.To.Remove(destination); err != nil {
			return cannot("replace", destination, err)
		}
	}
	return c.copyEntry(path.Join(sourceDir, name), destination, entry)
}

func (c Copier) copyLink(source, destination string) error {
	target, err := c.From.ReadLink(source)
	if err != nil {
		return cannot("read", source, err)
	}
	return cannot("make", destination, c.To.Symlink(target, destination))
}

func (c Copier) copyFile(source, destination string, mode fs.FileMode) error {
	from, err := c.From.Open(source)
	if err != nil {
		return cannot("read", source, err)
	}
	defer func() { _ = from.Close() }()

	to, err := c.To.Create(destination, mode)
	if err != nil {
		return cannot("write", destination, err)
	}
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
		return cannot("copy all of", source, err)
	}
	return cannot("write", destination, to.Close())
}

// cannot words a failure, and names its path once. It returns nil for nil.
func cannot(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		err = pathErr.Err
	}
	return errors.Errorf("cannot %s %s: %v", verb, path, err)
}
