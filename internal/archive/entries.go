package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"

	"github.com/juju/errors"
)

// maxPadding is the most bytes that are read after the last entry, in search of the checksum.
const maxPadding = 1 << 20

// forEachEntry calls visit with each entry of an archive. It refuses an archive that is damaged, or beyond the limits.
func forEachEntry(archive []byte, visit func(header *tar.Header, content io.Reader) error) error {
	decompressor, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return errors.Annotate(err, "the archive is not compressed with gzip")
	}

	reader := tar.NewReader(decompressor)
	var counter entryCounter
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return errors.Annotate(err, "the archive is damaged")
		}
		if err := counter.add(header); err != nil {
			return err
		}
		if err := visit(header, reader); err != nil {
			return err
		}
	}

	// The checksum comes after the last entry and its padding, and gzip checks it only on reading it.
	_, err = io.Copy(io.Discard, io.LimitReader(decompressor, maxPadding))
	return errors.Annotate(err, "the archive is damaged")
}
