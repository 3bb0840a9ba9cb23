package image

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// An image on disk is either an archive from "docker save", which is a file, or an OCI layout,
// which is a directory. Both can hold several images, of which a tag chooses one.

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
	indexInfo, err := os.Stat(filepath.Join(path, "index.json"))
	if err != nil {
		return source{}, errors.Annotate(err, whereItIsMissing)
	}
	open := func(context.Context) (v1.Image, error) { return openLayout(path, tag) }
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

// openArchive opens an archive from "docker save". Without a tag, the archive must have one image.
func openArchive(path, tag string) (v1.Image, error) {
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
		return nil, errors.Annotate(err, "cannot read it as an archive of docker save")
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

// openLayout opens the image for this host in an OCI layout. An entry of the layout's index may be
// another index, as for an image with several platforms.
func openLayout(path, tag string) (v1.Image, error) {
	const maxIndexDepth = 4
	index, err := layout.ImageIndexFromPath(path)
	if err != nil {
		return nil, err
	}
	for range maxIndexDepth {
		manifest, err := index.IndexManifest()
		if err != nil {
			return nil, err
		}
		chosen, err := chooseEntry(manifest.Manifests, tag)
		if err != nil {
			return nil, err
		}
		if !chosen.MediaType.IsIndex() {
			return openVerifiedImage(index, chosen.Digest)
		}

		index, err = index.ImageIndex(chosen.Digest)
		if err != nil {
			return nil, err
		}
		// Only the outermost index has tags.
		tag = ""
	}
	return nil, errors.New("its indexes are nested too deeply")
}

// openVerifiedImage opens an image of a layout, and checks the digests of its manifest and its
// config, which the library takes on trust there. The layers are checked as they are unpacked.
func openVerifiedImage(index v1.ImageIndex, digest v1.Hash) (v1.Image, error) {
	img, err := index.Image(digest)
	if err != nil {
		return nil, err
	}
	rawManifest, err := img.RawManifest()
	if err != nil {
		return nil, err
	}
	if err := checkDigest("its manifest", rawManifest, digest); err != nil {
		return nil, err
	}

	manifest, err := img.Manifest()
	if err != nil {
		return nil, err
	}
	rawConfig, err := img.RawConfigFile()
	if err != nil {
		return nil, err
	}
	if err := checkDigest("its config", rawConfig, manifest.Config.Digest); err != nil {
		return nil, err
	}
	return img, nil
}

// tagAnnotation is the annotation in which an entry of an index has its tag.
const tagAnnotation = "org.opencontainers.image.ref.name"

// chooseEntry returns the first entry of an index that is for this host and has the tag. An empty
// tag matches any entry, but is refused if that would be a choice among different tags.
func chooseEntry(entries []v1.Descriptor, tag string) (v1.Descriptor, error) {
	var allTags []string
	var matches []v1.Descriptor
	for _, entry := range entries {
		entryTag := entry.Annotations[tagAnnotation]
		if entryTag != "" && !slices.Contains(allTags, entryTag) {
			allTags = append(allTags, entryTag)
		}
		tagMatches := tag == "" || entryTag == tag
		platformMatches := entry.Platform == nil || entry.Platform.Satisfies(hostPlatform)
		if tagMatches && platformMatches {
			matches = append(matches, entry)
		}
	}

	switch {
	case tag != "" && !slices.Contains(allTags, tag):
		return v1.Descriptor{}, errors.Errorf("it has no tag %q; %s", tag, text.Suggest(tag, allTags))
	case len(matches) == 0:
		return v1.Descriptor{}, errNoImageForHost()
	case tag == "" && len(matches) > 1 && len(allTags) > 1:
		return v1.Descriptor{}, errors.Errorf("it has several images; name one as PATH:TAG, from %s", text.Join(allTags))
	default:
		return matches[0], nil
	}
}
