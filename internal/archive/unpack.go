package archive

import (
	"archive/tar"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/juju/errors"
)

// Unpack unpacks an archive into dir, over the files that are there. It refuses, by name, any entry
// that would be outside dir or lead out of it. After an error, dir may have a part of the archive.
func Unpack(archive []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = root.Close() }()

	links, err := extractAll(root, archive)
	if err != nil {
		return err
	}

	// A link may lead through a later one, so links are checked once all are there. Until then, the
	// Root has kept every write inside dir.
	for _, link := range links {
		if err := checkLink(root, path.Clean(link.Name), link.Linkname); err != nil {
			return err
		}
	}
	return nil
}

// extractAll writes every entry of an archive, and returns the headers of its symbolic links.
func extractAll(root *os.Root, archive []byte) ([]*tar.Header, error) {
	var links []*tar.Header
	err := forEachEntry(archive, func(header *tar.Header, content io.Reader) error {
		if !filepath.IsLocal(header.Name) {
			return errors.Errorf("the entry %q is outside the directory", header.Name)
		}
		if header.Typeflag == tar.TypeSymlink {
			links = append(links, header)
		}
		return errors.Annotatef(extract(root, header, content), "cannot unpack the entry %q", header.Name)
	})
	return links, err
}

// extract writes one entry.
func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil // Such an entry is a comment, as git archive writes one.
	case tar.TypeDir:
		return extractDir(root, name, header)
	case tar.TypeReg:
		return extractFile(root, name, header, content)
	case tar.TypeSymlink:
		return extractLink(root, name, header)
	default:
		return errors.New("it is not a file, a directory or a symbolic link")
	}
}

func extractDir(root *os.Root, name string, header *tar.Header) error {
	if err := root.MkdirAll(name, 0o755); err != nil {
		return err
	}

	// A directory that its owner cannot write could be neither filled nor removed.
	return root.Chmod(name, permissions(header)|0o700)
}

func extractLink(root *os.Root, name string, header *tar.Header) error {
	if err := makeRoomFor(root, name); err != nil {
		return err
	}
	return root.Symlink(header.Linkname, name)
}

func extractFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if err := makeRoomFor(root, name); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(permissions(header)); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return root.Chtimes(name, header.ModTime, header.ModTime)
}

// makeRoomFor creates the directories above a name, and removes what has that name now. So an entry
// replaces a link, and never writes through it.
func makeRoomFor(root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	err := root.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// permissions returns an entry's mode without special bits such as setuid.
func permissions(header *tar.Header) fs.FileMode {
	return fs.FileMode(header.Mode).Perm()
}
