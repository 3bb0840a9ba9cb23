package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"

	"github.com/juju/errors"
)

// A Choice says what Pack does with a file or a directory.
type Choice int

const (
	// Take packs the entry. If it is a directory, Pack goes on to ask about what is in it.
	Take Choice = iota

	// Pass leaves the entry out. If it is a directory, Pack still asks about what is in it.
	Pass

	// Prune leaves the entry out, with all that is in it.
	Prune
)

// A Chooser decides about one entry. The name is relative to the directory that is being packed,
// and has slashes. For a link, the info describes the link itself.
type Chooser func(name string, info fs.FileInfo) Choice

// Pack returns an archive of the entries in dir that are chosen, with their permissions. A link
// stays a link, and is refused if it leads out of dir. So is an archive of more than limit bytes.
func Pack(dir string, limit int, choose Chooser) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = root.Close() }()

	archive := &boundedBuffer{limit: limit}
	compressor, err := gzip.NewWriterLevel(archive, gzip.BestSpeed)
	if err != nil {
		return nil, errors.Trace(err)
	}
	p := packer{root: root, choose: choose, writer: tar.NewWriter(compressor)}
	if err := fs.WalkDir(root.FS(), ".", p.visit); err != nil {
		return nil, err
	}

	// Closing writes the last bytes, so either call can still reach the limit.
	if err := p.writer.Close(); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	return archive.buffer.Bytes(), nil
}

// A packer writes the entries of one directory into one archive.
type packer struct {
	root    *os.Root
	choose  Chooser
	writer  *tar.Writer
	counter entryCounter
}

// visit is the fs.WalkDirFunc that packs each chosen entry.
func (p *packer) visit(name string, entry fs.DirEntry, walkErr error) error {
	if walkErr != nil {
		return walkErr
	}
	if name == "." {
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}

	choice := p.choose(name, info)
	switch {
	case choice == Take:
		return p.add(name, info)
	case choice == Prune && entry.IsDir():
		return fs.SkipDir
	default:
		return nil
	}
}

func (p *packer) add(name string, info fs.FileInfo) error {
	header, err := p.headerFor(name, info)
	if err != nil {
		return err
	}
	if err := p.counter.add(header); err != nil {
		return err
	}
	if err := p.writer.WriteHeader(header); err != nil {
		return err
	}
	if header.Typeflag != tar.TypeReg {
		return nil
	}
	return p.copyContent(name, header.Size)
}

// headerFor describes an entry to tar. Unlike tar.FileInfoHeader, it leaves out the owner and the
// special bits of the mode, which mean nothing on another host.
func (p *packer) headerFor(name string, info fs.FileInfo) (*tar.Header, error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		header.Name += "/"
	case info.Mode().IsRegular():
		header.Typeflag = tar.TypeReg
		header.Size = info.Size()
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := p.root.Readlink(name)
		if err != nil {
			return nil, errors.Trace(err)
		}
		if err := checkLink(p.root, name, target); err != nil {
			return nil, err
		}
		header.Typeflag = tar.TypeSymlink
		header.Linkname = target
	default:
		return nil, errors.Errorf("%q is not a file, a directory or a link", name)
	}
	return header, nil
}

// copyContent writes a file's content after its header, which has promised a size.
func (p *packer) copyContent(name string, size int64) error {
	file, err := p.root.Open(name)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	copied, err := io.Copy(p.writer, file)
	hasGrown := errors.Is(err, tar.ErrWriteTooLong)
	hasShrunk := err == nil && copied < size
	if hasGrown || hasShrunk {
		return errors.Errorf("%q changed while it was read", name)
	}
	return errors.Annotatef(err, "at %q", name)
}

// A boundedBuffer is a buffer that refuses to grow beyond a limit, so that packing a huge directory
// fails early.
type boundedBuffer struct {
	buffer bytes.Buffer
	limit  int
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len()+len(data) > b.limit {
		return 0, errors.Errorf("the archive has more than %d MiB, compressed", b.limit>>20)
	}
	return b.buffer.Write(data)
}
