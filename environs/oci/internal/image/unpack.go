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

// An image is a list of layers. Each is a tar archive, which is unpacked over the earlier ones. A
// layer deletes files of earlier layers with special entries, called whiteouts.
const (
	// The entry ".wh.NAME" deletes NAME from the same directory.
	whiteoutPrefix = ".wh."

	// The entry opaqueWhiteout deletes all that earlier layers have put in its directory.
	opaqueWhiteout = ".wh..wh..opq"
)

// unpack creates the directory root, and unpacks all layers of an image into it.
func unpack(ctx context.Context, img v1.Image, config *v1.ConfigFile, root string, owners Owners) error {
	layers, err := img.Layers()
	if err != nil {
		return err
	}
	digests := config.RootFS.DiffIDs
	if len(layers) != len(digests) {
		return errors.Errorf("it has %d layers, and its config names %d", len(layers), len(digests))
	}
	if err := newLayerUnpacker(root, owners).makeDirs(root); err != nil {
		return err
	}

	for i, layer := range layers {
		environs.ReportProgress(ctx, fmt.Sprintf("fetching layer %d of %d of the image", i+1, len(layers)))
		err := newLayerUnpacker(root, owners).unpackLayer(ctx, layer, digests[i])
		if isDamagedArchive(err) {
			err = errors.Annotate(err, "it is damaged")
		}
		if err != nil {
			return errors.Annotatef(err, "layer %d", i+1)
		}
	}
	return nil
}

func isDamagedArchive(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, tar.ErrHeader)
}

// A layerUnpacker unpacks one layer into the image's root directory. The layer is not trusted: it
// must not be able to touch anything outside root.
type layerUnpacker struct {
	root   string
	owners Owners

	// ownPaths has the paths that this layer has created, and their parent directories. A whiteout
	// deletes only what earlier layers have made, wherever it stands in its own layer.
	ownPaths map[string]bool
}

func newLayerUnpacker(root string, owners Owners) layerUnpacker {
	return layerUnpacker{root: root, owners: owners, ownPaths: map[string]bool{}}
}

// unpackLayer unpacks a layer as it is read, and then checks its digest.
func (u layerUnpacker) unpackLayer(ctx context.Context, layer v1.Layer, digest v1.Hash) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	hash := sha256.New()
	hashedContent := io.TeeReader(content, hash)
	if err := u.unpackArchive(ctx, tar.NewReader(hashedContent)); err != nil {
		return err
	}
	// The digest also covers any padding after the archive's last entry.
	if _, err := io.Copy(io.Discard, hashedContent); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != digest.Hex {
		return errors.Errorf("it is damaged: it does not have the digest %s", digest)
	}
	return nil
}

func (u layerUnpacker) unpackArchive(ctx context.Context, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := u.unpackEntry(header, archive); err != nil {
			return errors.Annotatef(err, "%q", header.Name)
		}
	}
}

func (u layerUnpacker) unpackEntry(header *tar.Header, content io.Reader) error {
	target, err := u.hostPath(header.Name)
	if err != nil {
		return err
	}
	if target == u.root {
		return nil
	}
	if strings.HasPrefix(filepath.Base(target), whiteoutPrefix) {
		return u.applyWhiteout(target)
	}

	if err := u.makeDirs(filepath.Dir(target)); err != nil {
		return err
	}
	u.markAsOwn(target)
	if err := removeReplaced(target, header); err != nil {
		return err
	}
	return u.create(target, header, content)
}

// hostPath returns the path on the host for a name in the layer. Links among the name's parents are
// followed as they would be in the container, and so never lead out of the root. The last part of
// the name is not followed.
func (u layerUnpacker) hostPath(name string) (string, error) {
	parent, base := path.Split(path.Clean("/" + name))
	dir, err := securejoin.SecureJoin(u.root, parent)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, base), nil
}

// markAsOwn adds a path and its parents to ownPaths.
func (u layerUnpacker) markAsOwn(target string) {
	for target != u.root && !u.ownPaths[target] {
		u.ownPaths[target] = true
		target = filepath.Dir(target)
	}
}

// makeDirs creates a directory and its missing parents, which then belong to the container's root.
func (u layerUnpacker) makeDirs(dir string) error {
	_, err := os.Lstat(dir)
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	if dir != u.root {
		if err := u.makeDirs(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := u.owners.Chown(dir, 0, 0); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// removeReplaced removes whatever is at the path of a new entry. Only a directory is merged with an
// existing directory.
func removeReplaced(target string, header *tar.Header) error {
	existing, err := os.Lstat(target)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to replace
	}
	if existing.IsDir() && header.Typeflag == tar.TypeDir {
		return nil
	}
	return os.RemoveAll(target)
}

// applyWhiteout deletes what the whiteout at a path names.
func (u layerUnpacker) applyWhiteout(whiteout string) error {
	dir := filepath.Dir(whiteout)
	name := filepath.Base(whiteout)
	if name == opaqueWhiteout {
		return u.deleteEarlierContent(dir)
	}
	deletedName := strings.TrimPrefix(name, whiteoutPrefix)
	if deletedName == "" || deletedName == "." || deletedName == ".." {
		return errors.New("it is a whiteout of nothing")
	}
	return u.deleteEarlier(filepath.Join(dir, deletedName))
}

// deleteEarlier deletes what earlier layers have at or below a path, and keeps what this layer has.
func (u layerUnpacker) deleteEarlier(target string) error {
	if !u.ownPaths[target] {
		return os.RemoveAll(target)
	}
	// Of this layer's own paths, only a directory can still hold files of earlier layers.
	if info, err := os.Lstat(target); err == nil && info.IsDir() {
		return u.deleteEarlierContent(target)
	}
	return nil
}

// deleteEarlierContent calls deleteEarlier for each entry of a directory.
func (u layerUnpacker) deleteEarlierContent(dir string) error {
	// A directory that does not exist has nothing to delete.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if err := u.deleteEarlier(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// create makes the file that an entry describes.
func (u layerUnpacker) create(target string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		if err := u.makeDirs(target); err != nil {
			return err
		}
		return u.setMetadata(target, header)

	case tar.TypeReg, tar.TypeGNUSparse:
		if err := writeNewFile(target, content); err != nil {
			return err
		}
		return u.setMetadata(target, header)

	case tar.TypeFifo:
		if err := unix.Mkfifo(target, 0o600); err != nil {
			return err
		}
		return u.setMetadata(target, header)

	case tar.TypeSymlink:
		// A link gets only its owner. Setting its mode or its time would change the link's target.
		if err := os.Symlink(header.Linkname, target); err != nil {
			return err
		}
		return u.owners.Chown(target, header.Uid, header.Gid)

	case tar.TypeLink:
		original, err := u.hostPath(header.Linkname)
		if err != nil {
			return err
		}
		// Unlike os.Link, this follows no symbolic link on any system.
		return unix.Linkat(unix.AT_FDCWD, original, unix.AT_FDCWD, target, 0)

	default:
		// Devices are left out. A container gets its devices from runc.
		return nil
	}
}

// capabilitiesRecord is where a tar header has a file's capabilities.
const capabilitiesRecord = "SCHILY.xattr.security.capability"

// setMetadata gives a file the owner, the mode, the capabilities and the time of its entry.
func (u layerUnpacker) setMetadata(target string, header *tar.Header) error {
	mode := header.FileInfo().Mode()
	if header.Typeflag == tar.TypeDir {
		// This process may not be root, and must still be able to fill the directory and to remove
		// it.
		mode |= 0o700
	}
	// A change of owner clears the set-id bits and the capabilities, so those are set afterwards.
	if err := u.owners.Chown(target, header.Uid, header.Gid); err != nil {
		return err
	}
	if err := os.Chmod(target, mode); err != nil {
		return err
	}
	if attribute, found := header.PAXRecords[capabilitiesRecord]; found && header.Typeflag == tar.TypeReg {
		if err := u.owners.SetCapabilities(target, []byte(attribute)); err != nil {
			return err
		}
	}
	return os.Chtimes(target, header.ModTime, header.ModTime)
}

// writeNewFile creates a file. It fails if anything is at path, and so never writes through a link.
func writeNewFile(path string, content io.Reader) error {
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
