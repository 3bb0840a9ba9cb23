package upgrader

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
)

// download fetches the program that has a checksum, unless the agent has it. The program appears in
// its place whole and verified, or not at all.
func (u *Upgrader) download(ctx context.Context, checksum string) error {
	path := u.config.Dir.Path(checksum)
	if hasChecksum(path, checksum) {
		return nil
	}

	// An agent that was killed during a download has left part of a file in the directory.
	dir := filepath.Dir(path)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}

	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if err := u.config.Backend.Download(ctx, checksum, pending); err != nil {
		return err
	}
	if !hasChecksum(pending.Name(), checksum) {
		return errors.New("it has the wrong checksum")
	}

	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return durable.Sync(dir)
}

// hasChecksum reports whether a file can be read, and has that SHA-256 in hexadecimal.
func hasChecksum(path, checksum string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return false
	}
	return hex.EncodeToString(hash.Sum(nil)) == checksum
}
