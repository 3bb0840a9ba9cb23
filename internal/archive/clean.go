package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// CleanModule takes an archive that an engine has packed, and returns it without what PackModule always
// leaves out. It refuses an archive that is beyond the limits.
func CleanModule(packed []byte) ([]byte, error) {
	cleaned := &boundedBuffer{limit: template.MaxArchive}
	compressor := gzip.NewWriter(cleaned)
	writer := tar.NewWriter(compressor)
	err := forEachEntry(packed, func(header *tar.Header, content io.Reader) error {
		return copyUnlessLeftOut(writer, header, content)
	})
	if err != nil {
		return nil, err
	}

	if err := writer.Close(); err != nil {
		return nil, errors.Trace(err)
	}
	if err := compressor.Close(); err != nil {
		return nil, errors.Trace(err)
	}
	return cleaned.buffer.Bytes(), nil
}

func copyUnlessLeftOut(writer *tar.Writer, header *tar.Header, content io.Reader) error {
	if slices.ContainsFunc(strings.Split(header.Name, "/"), isNeverPacked) {
		return nil
	}
	if path.Ext(header.Name) == tokenExtension {
		whole, err := io.ReadAll(content)
		if err != nil {
			return errors.Annotate(err, "the archive is damaged")
		}
		if tokenText().Match(whole) {
			return nil
		}
		content = bytes.NewReader(whole)
	}

	if err := writer.WriteHeader(header); err != nil {
		return errors.Trace(err)
	}
	_, err := io.Copy(writer, content)
	return errors.Annotatef(err, "at %q", header.Name)
}
