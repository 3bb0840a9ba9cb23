package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
)

// A binary is the agent that a controller hands out: a copy of its own program,
// which stays the same whatever happens to the original. The copy is made when
// it is first needed, so a controller's start does not wait for it.
type binary struct {
	source *os.File
	dir    string

	mu  sync.Mutex
	sum string
}

func openBinary(executable, dir string) (*binary, error) {
	source, err := os.Open(executable)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the agent binary")
	}
	return &binary{source: source, dir: dir}, nil
}

func (b *binary) Close() error { return b.source.Close() }

func (b *binary) content() io.Reader {
	return io.NewSectionReader(b.source, 0, math.MaxInt64)
}

func (b *binary) describe() (launch.Binary, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sum == "" {
		hash := sha256.New()
		if _, err := io.Copy(hash, b.content()); err != nil {
			return launch.Binary{}, errors.Annotate(err, "cannot read the agent binary")
		}
		b.sum = hex.EncodeToString(hash.Sum(nil))
	}
	return launch.Binary{OS: runtime.GOOS, Arch: runtime.GOARCH, SHA256: b.sum}, nil
}

// path returns the copy. Those of earlier versions stay, since machines run them.
func (b *binary) path() (string, error) {
	described, err := b.describe()
	if err != nil {
		return "", err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	path := b.pathOf(described.SHA256)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, errors.Annotate(b.copyTo(path), "cannot store the agent binary")
}

func (b *binary) pathOf(sum string) string {
	return filepath.Join(b.dir, sum, "croft")
}

func (b *binary) copyTo(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A child that is forked while the copy is open for writing would inherit it
	// for a moment, in which running the copy fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(b.dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, b.content()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// find returns the copy with a checksum, which user data from before an upgrade
// may still ask for.
func (b *binary) find(sum string) (string, error) {
	if _, err := b.path(); err != nil {
		return "", err
	}
	if decoded, err := hex.DecodeString(sum); err != nil || len(decoded) != sha256.Size {
		return "", errors.NotFoundf("agent %q", sum)
	}
	return b.pathOf(sum), nil
}
