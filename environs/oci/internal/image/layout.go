package image

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// An OCI layout is the file layoutIndex, and blobs that are named after their digests. The registry
// library reads one only from a directory, and takes its digests on trust.

const (
	layoutIndex = "index.json"

	// maxDocumentBytes is the most that is read of an index, a manifest or a config.
	maxDocumentBytes = 16 << 20
)

// layoutFiles opens a file of a layout, given its path within the layout.
type layoutFiles func(name string) (io.ReadCloser, error)

func layoutInDir(dir string) layoutFiles {
	return func(name string) (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) }
}

// layoutInArchive reads the archive from its start for each file, so that nothing need be extracted.
func layoutInArchive(archivePath string) layoutFiles {
	return func(name string) (io.ReadCloser, error) {
		content, err := openDecompressed(archivePath)
		if err != nil {
			return nil, err
		}
		archive := tar.NewReader(content)
		if err := seekEntry(archive, name); err != nil {
			_ = content.Close()
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{Reader: archive, Closer: content}, nil
	}
}

func seekEntry(archive *tar.Reader, name string) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errors.Annotate(fs.ErrNotExist, name)
		}
		if err != nil {
			return err
		}
		if path.Clean(header.Name) == name {
			return nil
		}
	}
}

func (open layoutFiles) has(name string) bool {
	file, err := open(name)
	if err != nil {
		return false
	}
	_ = file.Close()
	return true
}

func (open layoutFiles) read(name string) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxDocumentBytes))
}

// readBlob reads a small blob, and checks its digest. The subject names the blob in an error.
func (open layoutFiles) readBlob(subject string, digest v1.Hash) ([]byte, error) {
	content, err := open.read(blobPath(digest))
	if err != nil {
		return nil, err
	}
	return content, checkDigest(subject, content, digest)
}

func blobPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

// openLayout opens the image for this host in an OCI layout. An entry of the layout's index may be
// another index, as for an image with several platforms.
func openLayout(files layoutFiles, tag string) (v1.Image, error) {
	const maxIndexDepth = 4
	rawIndex, err := files.read(layoutIndex)
	if err != nil {
		return nil, err
	}
	for range maxIndexDepth {
		index, err := v1.ParseIndexManifest(bytes.NewReader(rawIndex))
		if err != nil {
			return nil, err
		}
		chosen, err := chooseEntry(index.Manifests, tag)
		if err != nil {
			return nil, err
		}
		if !chosen.MediaType.IsIndex() {
			return openLayoutImage(files, chosen)
		}

		rawIndex, err = files.readBlob("its index", chosen.Digest)
		if err != nil {
			return nil, err
		}
		// Only the outermost index has tags.
		tag = ""
	}
	return nil, errors.New("its indexes are nested too deeply")
}

// openLayoutImage reads an image's manifest and its config. The layers are checked as they are unpacked.
func openLayoutImage(files layoutFiles, entry v1.Descriptor) (v1.Image, error) {
	rawManifest, err := files.readBlob("its manifest", entry.Digest)
	if err != nil {
		return nil, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(rawManifest))
	if err != nil {
		return nil, err
	}
	rawConfig, err := files.readBlob("its config", manifest.Config.Digest)
	if err != nil {
		return nil, err
	}
	return partial.CompressedToImage(layoutImage{
		files:       files,
		mediaType:   entry.MediaType,
		rawManifest: rawManifest,
		rawConfig:   rawConfig,
		layers:      manifest.Layers,
	})
}

// A layoutImage is the little of an image from which the library makes a whole v1.Image.
type layoutImage struct {
	files       layoutFiles
	mediaType   types.MediaType
	rawManifest []byte
	rawConfig   []byte
	layers      []v1.Descriptor
}

func (i layoutImage) MediaType() (types.MediaType, error) { return i.mediaType, nil }
func (i layoutImage) RawManifest() ([]byte, error)        { return i.rawManifest, nil }
func (i layoutImage) RawConfigFile() ([]byte, error)      { return i.rawConfig, nil }

func (i layoutImage) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	for _, layer := range i.layers {
		if layer.Digest == digest {
			return layoutLayer{files: i.files, entry: layer}, nil
		}
	}
	return nil, errors.NotFoundf("layer %s", digest)
}

type layoutLayer struct {
	files layoutFiles
	entry v1.Descriptor
}

func (l layoutLayer) Digest() (v1.Hash, error)            { return l.entry.Digest, nil }
func (l layoutLayer) Size() (int64, error)                { return l.entry.Size, nil }
func (l layoutLayer) MediaType() (types.MediaType, error) { return l.entry.MediaType, nil }
func (l layoutLayer) Compressed() (io.ReadCloser, error)  { return l.files(blobPath(l.entry.Digest)) }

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
		return v1.Descriptor{}, errors.Errorf("it has several images; name one as PATH:TAG, from %s", text.JoinAll(allTags))
	default:
		return matches[0], nil
	}
}
