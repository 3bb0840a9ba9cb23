// Package archive packs a directory into a compressed tar file, and unpacks one
// without letting anything out of its directory.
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

// The limits of an archive's content.
const (
	MaxEntries  = 20_000
	MaxUnpacked = 512 << 20
)

// A tally holds an archive to its limits.
type tally struct {
	entries int
	bytes   int64
}

func (t *tally) add(header *tar.Header) error {
	t.entries++
	switch {
	case t.entries > MaxEntries:
		return errors.Errorf("there are more than %d files and directories", MaxEntries)
	case header.Size > MaxUnpacked-t.bytes:
		return errors.Errorf("with %q the files have more than %d MiB", header.Name, MaxUnpacked>>20)
	}
	t.bytes += header.Size
	return nil
}

// A Choice says what Pack does with a file or a directory.
type Choice int

const (
	// Take packs it.
	Take Choice = iota

	// Pass leaves it out, but still asks about what is in it.
	Pass

	// Prune leaves it out, with all that is in it.
	Prune
)

// A Chooser is asked about each path, which is relative and has slashes.
type Chooser func(name string, info fs.FileInfo) Choice

// Pack packs what is chosen in dir, with its permissions and its inner links. It
// refuses a link that leads out of dir, and a result of more than limit bytes.
func Pack(dir string, limit int, choose Chooser) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = root.Close() }()
	out := &boundedBuffer{limit: limit}
	compressor, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is a valid one
	p := packer{root: root, tar: tar.NewWriter(compressor)}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		switch choice := choose(name, info); {
		case choice == Take:
			return p.add(name, info)
		case choice == Prune && entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := p.tar.Close(); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	return out.bytes.Bytes(), nil
}

type packer struct {
	root *os.Root
	tar  *tar.Writer
	tally
}

func (p *packer) add(name string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = p.root.Readlink(name); err != nil {
			return errors.Trace(err)
		}
		if err := checkLink(p.root, name, header.Linkname); err != nil {
			return err
		}
	default:
		return errors.Errorf("%q is not a file, a directory or a link", name)
	}
	if err := p.tally.add(header); err != nil {
		return err
	}
	if err := p.tar.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	file, err := p.root.Open(name)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	n, err := io.Copy(p.tar, file)
	if errors.Is(err, tar.ErrWriteTooLong) || (err == nil && n != header.Size) {
		return errors.Errorf("%q changed while it was read", name)
	}
	return errors.Annotatef(err, "at %q", name)
}

// checkLink refuses a link that leads out of the root, by itself or through others.
func checkLink(root *os.Root, name, target string) error {
	if !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target)) {
		if _, err := root.Stat(name); err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return errors.Errorf("the link %q, to %q, does not stay inside the directory", name, target)
}

type boundedBuffer struct {
	bytes bytes.Buffer
	limit int
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.bytes.Len()+len(data) > b.limit {
		return 0, errors.Errorf("the archive has more than %d MiB, compressed", b.limit>>20)
	}
	return b.bytes.Write(data)
}
