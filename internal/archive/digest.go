package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/juju/errors"
)

// Digest returns a digest of an archive's files and links. It is the same for two checkouts of one
// commit: it leaves out times, directories, and all of a mode but whether the owner may execute.
func Digest(archive []byte) (string, error) {
	hash := sha256.New()
	err := forEachEntry(archive, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			return nil
		}
		const ownerMayExecute = 0o100
		isExecutable := header.Typeflag == tar.TypeReg && header.Mode&ownerMayExecute != 0
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00%t\x00%d\x00", header.Name, header.Linkname, isExecutable, header.Size)
		_, err := io.CopyN(hash, content, header.Size)
		return errors.Annotate(err, "the archive is damaged")
	})
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
