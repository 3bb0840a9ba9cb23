package binaries

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
)

// FindCompressed is like Find, but returns a file that has the agent in the format of gzip. It makes
// that file when it is first asked for.
func (s *Store) FindCompressed(checksum string) (string, error) {
	original, err := s.Find(checksum)
	if err != nil {
		return "", err
	}
	compressed := original + launch.CompressedSuffix

	s.compressing.Lock()
	defer s.compressing.Unlock()
	if _, err := os.Stat(compressed); err == nil {
		return compressed, nil
	}
	if err := compress(original, compressed); err != nil {
		return "", errors.Annotate(err, "cannot compress the agent binary")
	}
	return compressed, nil
}

// compress writes a compressed copy of a file, whole or not at all.
func compress(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()

	pending, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()

	compressor := gzip.NewWriter(pending)
	if _, err := io.Copy(compressor, original); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
