// Package binaries keeps the agents that a controller hands out, each in the file
// VERSION/OS/ARCH/SHA256/croft. It is not offered to other programs.
package binaries

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-version"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/linkage"
)

// Store has a copy of the controller's own program, which stays the same whatever
// happens to the original, of those that were installed with it, and of those that users
// added. Earlier ones stay, since machines run them and user data asks for them.
type Store struct {
	dir    string
	source *os.File

	// dynamic is set if the controller's own program needs this host's libraries.
	dynamic bool

	// The own program is hashed and copied, and the bundled ones are, when first needed.
	// So no start waits for that.
	mu      sync.Mutex
	own     launch.Binary
	bundled []string

	// stored are the files, the latest first.
	stored []launch.Binary
}

// Open opens the store in dir, for a controller that runs executable.
func Open(dir, executable, version string) (*Store, error) {
	source, err := os.Open(executable)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the agent binary")
	}
	s := &Store{
		dir: dir, source: source, dynamic: linkage.Loader(executable) != "",
		own: launch.Binary{Platform: launch.Here(), Version: version}, bundled: bundledWith(executable),
	}
	s.scan()
	return s, nil
}

// Close closes the controller's own program.
func (s *Store) Close() error { return s.source.Close() }

func (s *Store) scan() {
	paths, _ := fs.Glob(os.DirFS(s.dir), "*/*/*/*/croft") // the pattern is well formed
	added := map[launch.Binary]time.Time{}
	s.stored = nil
	for _, path := range paths {
		parts := strings.Split(path, "/")
		b := launch.Binary{Version: parts[0], Platform: launch.Platform{OS: parts[1], Arch: parts[2]}, SHA256: parts[3]}
		if info, err := os.Stat(s.pathOf(b)); err == nil {
			s.stored, added[b] = append(s.stored, b), info.ModTime()
		}
	}
	slices.SortFunc(s.stored, func(a, b launch.Binary) int {
		return cmp.Or(compareVersions(b.Version, a.Version), added[b].Compare(added[a]))
	})
}

func compareVersions(a, b string) int {
	x, errX := version.NewVersion(a)
	y, errY := version.NewVersion(b)
	if errX != nil || errY != nil {
		return cmp.Compare(a, b)
	}
	return x.Compare(y)
}

func (s *Store) pathOf(b launch.Binary) string {
	return filepath.Join(s.dir, b.Version, b.OS, b.Arch, b.SHA256, "croft")
}

func (s *Store) ownContent() io.Reader { return io.NewSectionReader(s.source, 0, math.MaxInt64) }

// Current returns what new machines get: the controller's own program, and for each
// other platform the latest that is no newer than the controller. A static one of its
// own version takes the place of a program that is not.
func (s *Store) Current() ([]launch.Binary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.hashOwn(); err != nil {
		return nil, err
	}
	if err := s.takeBundled(); err != nil {
		return nil, err
	}
	current := []launch.Binary{s.own}
	for _, b := range s.stored {
		served := slices.ContainsFunc(current, func(c launch.Binary) bool { return c.Platform == b.Platform })
		if !served && compareVersions(b.Version, s.own.Version) <= 0 {
			current = append(current, b)
		}
		if s.dynamic && current[0] == s.own && b.Platform == s.own.Platform && b.Version == s.own.Version && linkage.Loader(s.pathOf(b)) == "" {
			current[0] = b
		}
	}
	return current, nil
}

// Static reports whether the agent for this host's platform runs on any host of that platform.
func (s *Store) Static() bool {
	if !s.dynamic {
		return true
	}
	current, err := s.Current()
	return err == nil && current[0] != s.own
}

func (s *Store) hashOwn() error {
	if s.own.SHA256 != "" {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, s.ownContent()); err != nil {
		return errors.Annotate(err, "cannot read the agent binary")
	}
	s.own.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return nil
}

// All returns every agent, the latest first.
func (s *Store) All() ([]launch.Binary, error) {
	if _, err := s.Path(launch.Here()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.stored), nil
}

// Path returns the file of the current agent for a platform.
func (s *Store) Path(platform launch.Platform) (string, error) {
	current, err := s.Current()
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(current, func(b launch.Binary) bool { return b.Platform == platform })
	if i < 0 {
		return "", launch.Controller{}.Serves(platform)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.pathOf(current[i])
	if _, err := os.Stat(path); err == nil || current[i] != s.own {
		return path, errors.Trace(err)
	}
	return path, s.write(s.own, s.ownContent())
}

// Find returns the file of the agent with a checksum, or a NotFound error.
func (s *Store) Find(sum string) (string, error) {
	all, err := s.All()
	if i := slices.IndexFunc(all, func(b launch.Binary) bool { return b.SHA256 == sum }); i >= 0 {
		return s.pathOf(all[i]), nil
	}
	return "", cmp.Or(err, errors.NotFoundf("agent %q", sum))
}

// Add stores an agent. A file that cannot be one gives a NotValid error.
func (s *Store) Add(content []byte) (launch.Binary, error) {
	b, err := inspect(content)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && compareVersions(b.Version, s.own.Version) > 0 {
		err = errors.Errorf("it is version %s, which is newer than the controller's %s; upgrade the controller first", b.Version, s.own.Version)
	}
	if err != nil {
		return b, errors.WithType(err, errors.NotValid)
	}
	return b, s.write(b, bytes.NewReader(content))
}

func (s *Store) write(b launch.Binary, content io.Reader) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot store the agent binary")
	defer s.scan()
	if err := os.MkdirAll(filepath.Dir(s.pathOf(b)), 0o700); err != nil {
		return err
	}
	// A child that is forked while the copy is open for writing would inherit it
	// for a moment, in which running the copy fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := renameio.NewPendingFile(s.pathOf(b), renameio.WithTempDir(s.dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
