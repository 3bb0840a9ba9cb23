// Package binaries keeps the agent binaries that a controller hands out to machines. Begin with
// Store. It is not offered to other programs.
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
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/linkage"
)

// Store keeps agent binaries in a directory, each as VERSION/OS/ARCH/SHA256/croft.
//
// It has the agents that were bundled with the controller, those that users have added and, unless
// one for this host was bundled, a copy of the controller's own program.
//
// Earlier binaries stay, since machines still run them and user data still asks for them. Binaries
// are hashed and copied only when first needed, so that the controller's start does not wait for that.
type Store struct {
	dir    string
	logger loggo.Logger

	// ownFile is the controller's own program. It is held open, so that the store's copy is of the
	// program that runs even if the original is replaced meanwhile.
	ownFile *os.File

	// ownIsDynamic is set if the controller's own program needs this host's libraries.
	ownIsDynamic bool

	// compressing is held while a binary is compressed, so that machines which start together wait
	// for one copy.
	compressing sync.Mutex

	// mu guards the fields below, and the directory.
	mu sync.Mutex

	// own describes ownFile. Its SHA256 is empty until hashOwn has run.
	own launch.Binary

	// pendingBundled are the paths of the bundled agents that have not been imported yet.
	pendingBundled []string

	// bundled are those that have been imported.
	bundled []launch.Binary

	// stored are the binaries in the directory: the highest version first, and within one version
	// the one that was added last.
	stored []launch.Binary
}

// Open opens the store in dir, for a controller that runs a version of an executable.
func Open(dir, executable, version string, logger loggo.Logger) (*Store, error) {
	ownFile, err := os.Open(executable)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the agent binary")
	}
	s := &Store{
		dir:            dir,
		logger:         logger,
		ownFile:        ownFile,
		ownIsDynamic:   isDynamic(executable),
		own:            launch.Binary{Platform: launch.Here(), Version: version},
		pendingBundled: findBundled(executable),
	}
	s.scan()
	return s, nil
}

// Close closes the controller's own program.
func (s *Store) Close() error { return s.ownFile.Close() }

// Current returns the agents that new machines get, one for each platform. The first is for this
// host's platform. For each other platform it is the latest that is no newer than the controller.
func (s *Store) Current() ([]launch.Binary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.importBundled(); err != nil {
		return nil, err
	}
	forThisHost, err := s.currentForThisHost()
	if err != nil {
		return nil, err
	}

	current := []launch.Binary{forThisHost}
	for _, binary := range s.stored {
		_, platformIsServed := findPlatform(current, binary.Platform)
		if !platformIsServed && !s.isNewerThanController(binary) {
			current = append(current, binary)
		}
	}
	return current, nil
}

// currentForThisHost returns the bundled agent for this host's platform or, without one, the
// controller's own program. If that needs this host's libraries, a static binary of the same version
// takes its place, if the store has one.
func (s *Store) currentForThisHost() (launch.Binary, error) {
	if bundled, found := findPlatform(s.bundled, s.own.Platform); found {
		return bundled, nil
	}

	if err := s.hashOwn(); err != nil {
		return launch.Binary{}, err
	}
	if !s.ownIsDynamic {
		return s.own, nil
	}
	for _, binary := range s.stored {
		sameRelease := binary.Platform == s.own.Platform && binary.Version == s.own.Version
		if sameRelease && !isDynamic(s.pathOf(binary)) {
			return binary, nil
		}
	}
	return s.own, nil
}

// Static reports whether the agent for this host's platform runs on any host of that platform.
func (s *Store) Static() bool {
	if !s.ownIsDynamic {
		return true
	}
	current, err := s.Current()
	return err == nil && current[0] != s.own
}

// All returns every agent, the latest first.
func (s *Store) All() ([]launch.Binary, error) {
	// Path copies the controller's own program into the store, if that has not happened yet.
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
	binary, found := findPlatform(current, platform)
	if !found {
		// A controller without binaries gives the error that tells users how to add one.
		return "", launch.Controller{}.Serves(platform)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.pathOf(binary)
	_, err = os.Stat(path)
	if err == nil {
		return path, nil
	}
	if binary != s.own {
		return "", errors.Trace(err)
	}
	if err := s.write(s.own, fromBeginning(s.ownFile)); err != nil {
		return "", err
	}
	return path, nil
}

// Find returns the file of the agent with a SHA-256 checksum, or a NotFound error.
func (s *Store) Find(checksum string) (string, error) {
	all, err := s.All()
	if err != nil {
		return "", err
	}
	for _, binary := range all {
		if binary.SHA256 == checksum {
			return s.pathOf(binary), nil
		}
	}
	return "", errors.NotFoundf("agent %q", checksum)
}

// Add stores an agent. A file that cannot be an agent of this controller gives a NotValid error.
func (s *Store) Add(content []byte) (launch.Binary, error) {
	binary, err := inspect(content)
	if err != nil {
		return launch.Binary{}, errors.WithType(err, errors.NotValid)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNewerThanController(binary) {
		err := errors.Errorf("it is version %s, which is newer than the controller's %s; upgrade the controller first",
			binary.Version, s.own.Version)
		return launch.Binary{}, errors.WithType(err, errors.NotValid)
	}
	if err := s.write(binary, bytes.NewReader(content)); err != nil {
		return launch.Binary{}, err
	}
	return binary, nil
}

func (s *Store) isNewerThanController(binary launch.Binary) bool {
	return compareVersions(binary.Version, s.own.Version) > 0
}

func (s *Store) pathOf(binary launch.Binary) string {
	return filepath.Join(s.dir, binary.Version, binary.OS, binary.Arch, binary.SHA256, "croft")
}

// fromBeginning returns a new reader of all of a file.
func fromBeginning(file *os.File) io.Reader {
	return io.NewSectionReader(file, 0, math.MaxInt64)
}

func checksumOf(file *os.File) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, fromBeginning(file)); err != nil {
		return "", errors.Annotate(err, "cannot read the agent binary")
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// hashOwn fills in the checksum of the controller's own program, once.
func (s *Store) hashOwn() error {
	if s.own.SHA256 != "" {
		return nil
	}
	var err error
	s.own.SHA256, err = checksumOf(s.ownFile)
	return err
}

// scan reads the directory again, and replaces s.stored.
func (s *Store) scan() {
	paths, _ := fs.Glob(os.DirFS(s.dir), "*/*/*/*/croft") // The pattern is well formed.
	addedAt := map[launch.Binary]time.Time{}
	s.stored = nil
	for _, path := range paths {
		parts := strings.Split(path, "/")
		binary := launch.Binary{
			Version:  parts[0],
			Platform: launch.Platform{OS: parts[1], Arch: parts[2]},
			SHA256:   parts[3],
		}
		info, err := os.Stat(s.pathOf(binary))
		if err != nil {
			continue
		}
		s.stored = append(s.stored, binary)
		addedAt[binary] = info.ModTime()
	}

	slices.SortFunc(s.stored, func(a, b launch.Binary) int {
		return cmp.Or(compareVersions(b.Version, a.Version), addedAt[b].Compare(addedAt[a]))
	})
}

// write puts a binary into the directory, whole or not at all. The caller holds s.mu.
func (s *Store) write(binary launch.Binary, content io.Reader) error {
	err := writeExecutable(s.pathOf(binary), s.dir, content)
	s.scan()
	return errors.Annotate(err, "cannot store the agent binary")
}

// writeExecutable writes a temporary file in tempDir, and renames it to path.
func writeExecutable(path, tempDir string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A child that is forked while the file is open for writing would inherit it for a moment, and
	// during that moment running the file fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(tempDir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// isDynamic reports whether a program needs shared libraries.
func isDynamic(path string) bool { return linkage.Loader(path) != "" }

func findPlatform(binaries []launch.Binary, platform launch.Platform) (launch.Binary, bool) {
	for _, binary := range binaries {
		if binary.Platform == platform {
			return binary, true
		}
	}
	return launch.Binary{}, false
}
