package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/juju/errors"
)

// Digest returns a digest of an archive's files and links. It is the same for two checkouts of one
// commit: it leaves out times, directories, and all of a mode but whether the owner may execute.
func Digest(archive []byte) (string, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return "", errors.Annotate(err, "the archive is not compressed with gzip")
	}
	reader := tar.NewReader(decompressor)
	hash := sha256.New()

	var counter entryCounter
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil)), nil
		}
		if err != nil {
			return "", errors.Annotate(err, "the archive is damaged")
		}
		if err := counter.add(header); err != nil {
			return "", err
		}
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}

		const ownerMayExecute = 0o100
		isExecutable := header.Typeflag == tar.TypeReg && header.Mode&ownerMayExecute != 0
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00%t\x00%d\x00", header.Name, header.Linkname, isExecutable, header.Size)
		if _, err := io.CopyN(hash, reader, header.Size); err != nil {
			return "", errors.Annotate(err, "the archive is damaged")
		}
	}
}
