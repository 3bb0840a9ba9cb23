package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/juju/errors"
)

// Unpack unpacks an archive into dir, over the files that are there. It refuses,
// by its name, any entry that would be or lead outside.
func Unpack(archive []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = root.Close() }()
	content, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return errors.Annotate(err, "the archive is not compressed with gzip")
	}
	var count tally
	var links []*tar.Header
	for entries := tar.NewReader(content); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return errors.Annotate(err, "the archive is damaged")
		}
		if !filepath.IsLocal(header.Name) {
			return errors.Errorf("the entry %q is outside the directory", header.Name)
		}
		if err := count.add(header); err != nil {
			return err
		}
		if err := extract(root, header, entries); err != nil {
			return errors.Annotatef(err, "cannot unpack the entry %q", header.Name)
		}
		if header.Typeflag == tar.TypeSymlink {
			links = append(links, header)
		}
	}
	// The checksum comes after the last entry and its padding.
	if _, err := io.Copy(io.Discard, io.LimitReader(content, 1<<20)); err != nil {
		return errors.Annotate(err, "the archive is damaged")
	}
	// Where a link leads is only known once all are there.
	for _, link := range links {
		if err := checkLink(root, path.Clean(link.Name), link.Linkname); err != nil {
			return err
		}
	}
	return nil
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
		// A directory that its owner cannot write could be neither filled nor removed.
		return root.Chmod(name, mode|0o700)
	case tar.TypeReg, tar.TypeSymlink:
	default:
		return errors.New("it is not a file, a directory or a symbolic link")
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return root.Chtimes(name, header.ModTime, header.ModTime)
}
