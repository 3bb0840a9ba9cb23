package image

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/juju/errors"
)

// An image on disk is an archive from "docker save", or an OCI layout in a directory or an archive.
// Each can hold several images, of which a tag chooses one.

// newDiskSource returns the source for PATH or PATH:TAG.
func newDiskSource(pathAndTag string) (source, error) {
	const whereItIsMissing = "on the container's host"
	path, tag := splitTag(pathAndTag)
	info, err := os.Stat(path)
	if err != nil {
		return source{}, errors.Annotate(err, whereItIsMissing)
	}
	if !info.IsDir() {
		open := func(context.Context) (v1.Image, error) { return openArchive(path, tag) }
		return source{key: diskKey(pathAndTag, info), immutable: true, onDisk: true, open: open}, nil
	}

	// Any change to a layout's images rewrites its index.
	indexInfo, err := os.Stat(filepath.Join(path, layoutIndex))
	if err != nil {
		return source{}, errors.Annotate(err, whereItIsMissing)
	}
	open := func(context.Context) (v1.Image, error) { return openLayout(layoutInDir(path), tag) }
	return source{key: diskKey(pathAndTag, indexInfo), immutable: true, onDisk: true, open: open}, nil
}

// splitTag splits PATH:TAG at its first colon, unless the whole is the name of a file that exists.
func splitTag(pathAndTag string) (path, tag string) {
	if _, err := os.Stat(pathAndTag); err == nil {
		return pathAndTag, ""
	}
	path, tag, _ = strings.Cut(pathAndTag, ":")
	return path, tag
}

// diskKey returns a source's key, which changes when the file is written.
func diskKey(pathAndTag string, file fs.FileInfo) string {
	return fmt.Sprintf("%s%d %d", pathAndTag, file.Size(), file.ModTime().UnixNano())
}

// openArchive opens an archive of either kind. Without a tag, the archive must have one image.
func openArchive(path, tag string) (v1.Image, error) {
	// A newer "docker save" writes a layout too, but its tags are only in its own manifest.
	files := layoutInArchive(path)
	if files.has(layoutIndex) && !files.has("manifest.json") {
		return openLayout(files, tag)
	}

	var wantedTag *name.Tag
	if tag != "" {
		parsed, err := name.NewTag(tag)
		if err != nil {
			return nil, err
		}
		wantedTag = &parsed
	}
	img, err := tarball.Image(func() (io.ReadCloser, error) { return openDecompressed(path) }, wantedTag)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read it as an archive of docker save or of an OCI layout")
	}
	return img, nil
}

// openDecompressed opens a file, and decompresses its content if that is in gzip's format.
func openDecompressed(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if decompressed, err := gzip.NewReader(file); err == nil {
		return struct {
			io.Reader
			io.Closer
		}{Reader: decompressed, Closer: file}, nil
	}

	// Looking for gzip's header has read the start of the file.
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
