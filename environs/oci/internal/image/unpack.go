package image

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/environs"
)

// A layer takes away a file of those below it with an entry whose name begins with whiteout,
// and all that they have in a directory with the entry opaque.
const (
	whiteout = ".wh."
	opaque   = whiteout + whiteout + ".opq"
)

// An unpacker lays layers on each other in one directory.
type unpacker struct {
	root string
	own  func(path string, uid, gid int) error

	// fresh has the paths that this layer has made, and their parents. Its whiteouts spare them.
	fresh map[string]bool
}

func unpack(ctx context.Context, found v1.Image, config *v1.ConfigFile, root string, own func(string, int, int) error) error {
	layers, err := found.Layers()
	if err != nil {
		return err
	}
	digests := config.RootFS.DiffIDs
	if len(layers) != len(digests) {
		return errors.Errorf("it has %d layers, and its config names %d", len(layers), len(digests))
	}
	u := unpacker{root: root, own: own}
	if err := u.makeDir(root); err != nil {
		return err
	}
	for i, layer := range layers {
		environs.ReportProgress(ctx, fmt.Sprintf("fetching layer %d of %d of the image", i+1, len(layers)))
		u.fresh = map[string]bool{}
		err := u.lay(ctx, layer, digests[i])
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, tar.ErrHeader) {
			err = errors.Annotate(err, "it is damaged")
		}
		if err != nil {
			return errors.Annotatef(err, "layer %d", i+1)
		}
	}
	return nil
}

func (u unpacker) lay(ctx context.Context, layer v1.Layer, digest v1.Hash) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	hash := sha256.New()
	hashed := io.TeeReader(content, hash)
	for archive := tar.NewReader(hashed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := u.entry(header, archive); err != nil {
			return errors.Annotatef(err, "%q", header.Name)
		}
	}
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != digest.Hex {
		return errors.Errorf("it is damaged: it does not have the digest %s", digest)
	}
	return nil
}

// resolve returns where a name is. Links among its parents are followed as they would be
// in the container, and so never lead out of the root.
func (u unpacker) resolve(name string) (string, error) {
	parent, base := path.Split(path.Clean("/" + name))
	dir, err := securejoin.SecureJoin(u.root, parent)
	return filepath.Join(dir, base), err
}

func (u unpacker) makeDir(dir string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if dir != u.root {
		if err := u.makeDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := u.own(dir, 0, 0); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func (u unpacker) entry(header *tar.Header, content io.Reader) error {
	target, err := u.resolve(header.Name)
	if err != nil || target == u.root {
		return err
	}
	dir, base := filepath.Dir(target), filepath.Base(target)
	if hidden, ok := strings.CutPrefix(base, whiteout); ok {
		switch hidden {
		case opaque[len(whiteout):]:
			return u.hideBelow(dir)
		case "", ".", "..":
			return errors.New("it is a whiteout of nothing")
		}
		return u.hide(filepath.Join(dir, hidden))
	}
	if err := u.makeDir(dir); err != nil {
		return err
	}
	for made := target; made != u.root && !u.fresh[made]; made = filepath.Dir(made) {
		u.fresh[made] = true
	}
	if info, err := os.Lstat(target); err == nil && (!info.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	return u.create(target, header, content)
}

func (u unpacker) hide(target string) error {
	if !u.fresh[target] {
		return os.RemoveAll(target)
	}
	if info, err := os.Lstat(target); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // it has nothing of the layers below
	}
	return u.hideBelow(target)
}

func (u unpacker) hideBelow(dir string) error {
	entries, _ := os.ReadDir(dir) // one that does not exist has nothing to hide
	for _, entry := range entries {
		if err := u.hide(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (u unpacker) create(target string, header *tar.Header, content io.Reader) (err error) {
	mode := header.FileInfo().Mode()
	switch header.Typeflag {
	case tar.TypeDir:
		// Whoever unpacks it may not be root, and must be able to fill it and remove it.
		mode, err = mode|0o700, u.makeDir(target)
	case tar.TypeReg, tar.TypeGNUSparse:
		err = writeFile(target, content)
	case tar.TypeFifo:
		err = unix.Mkfifo(target, 0o600)
	case tar.TypeSymlink:
		if err := os.Symlink(header.Linkname, target); err != nil {
			return err
		}
		return u.own(target, header.Uid, header.Gid)
	case tar.TypeLink:
		original, err := u.resolve(header.Linkname)
		if err != nil {
			return err
		}
		return unix.Linkat(unix.AT_FDCWD, original, unix.AT_FDCWD, target, 0)
	default:
		return nil // a container gets its devices from the runtime
	}
	if err != nil {
		return err
	}
	// A change of owner clears the set-id bits, so the mode comes after it.
	if err := u.own(target, header.Uid, header.Gid); err != nil {
		return err
	}
	if err := os.Chmod(target, mode); err != nil {
		return err
	}
	return os.Chtimes(target, header.ModTime, header.ModTime)
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
