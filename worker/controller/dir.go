package controller

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/state"
)

// LockFile is the file in a controller's directory that is locked while the controller runs.
const LockFile = "lock"

// The other files in a controller's directory.
const (
	// A controller has one of these two: its SQLite database, or the URL of its PostgreSQL.
	sqliteFile      = "croft.db"
	postgresURLFile = "database"

	// keyFile has the key that encrypts the secrets in the database.
	keyFile = "key"

	// caFile has the certificate authority with its key, and caCertFile only its certificate.
	caFile     = "ca.pem"
	caCertFile = "ca.crt"

	// nameFile has the name that tells this controller from the others of its database.
	nameFile = "name"

	// networkFile has the Network of the last start.
	networkFile = "network.json"

	binariesDir = "agents"
	executorDir = "executor"

	// firstStartFile exists from before the keys are made until the database has accepted them. It
	// tells a first start that was cut short from a controller that has lost its database.
	firstStartFile = "first-start"

	// scratchPrefix begins the names of temporary directories.
	scratchPrefix = "snapshot-"
)

// Dir is the directory of a controller.
type Dir string

// Database is the URL of a PostgreSQL database, or empty for SQLite. It prints without its
// password.
type Database = state.PostgresURL

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

func (d Dir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// Used reports whether a controller has run in the directory, or is ready to.
func (d Dir) Used() bool { return d.has(LockFile) || d.has(keyFile) }

// Database returns the database that the controller last ran on.
func (d Dir) Database() (Database, error) {
	url, err := os.ReadFile(d.path(postgresURLFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", errors.Trace(err)
	}
	return Database(strings.TrimSpace(string(url))), nil
}

// rememberDatabase writes the file that Database reads.
func (d Dir) rememberDatabase(database Database) error {
	return durable.WriteFile(d.path(postgresURLFile), []byte(string(database)+"\n"))
}

// checkNotRunning returns an error if a controller runs in the directory.
func (d Dir) checkNotRunning() error {
	pid, err := lockfile.Holder(d.path(LockFile))
	if err != nil {
		return err
	}
	if pid != 0 {
		return d.alreadyRunningError(pid)
	}
	return nil
}

func (d Dir) alreadyRunningError(pid int) error {
	return errors.Errorf("a controller already runs on %s, as process %d; stop it with: croft down", d, pid)
}

// newScratchDir makes a temporary directory inside d, which the caller must remove.
func (d Dir) newScratchDir() (Dir, error) {
	path, err := os.MkdirTemp(string(d), scratchPrefix)
	return Dir(path), err
}

// removeScratchDirs removes the temporary directories that a crash has left behind.
func (d Dir) removeScratchDirs() {
	names, _ := fs.Glob(os.DirFS(string(d)), scratchPrefix+"*") // The pattern is well formed.
	for _, name := range names {
		_ = os.RemoveAll(d.path(name)) // The next start tries again.
	}
}

// populate gives a directory that has no controller the files of one. The function fill writes
// them to a staging directory, and they are moved in only if it succeeds.
func (d Dir) populate(fill func(staging Dir) error) error {
	if d.hasController() {
		return errors.Errorf(
			"%s has a controller already; move that directory away, or choose an empty home with CROFT_HOME", d)
	}

	// After a failure, the directories that are made here go again. After a success they are not
	// empty, so Remove leaves them.
	for _, path := range []string{filepath.Dir(string(d)), string(d)} {
		if _, err := os.Stat(path); err != nil {
			defer func() { _ = os.Remove(path) }()
		}
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return errors.Trace(err)
	}

	staging, err := d.newScratchDir()
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = os.RemoveAll(string(staging)) }()
	if err := fill(staging); err != nil {
		return err
	}
	return d.moveFilesFrom(staging)
}

// hasController reports whether a controller runs in the directory, or has a file there that
// could not be made again.
func (d Dir) hasController() bool {
	pid, _ := lockfile.Holder(d.path(LockFile)) // If the lock cannot be read, the files decide.
	irreplaceable := []string{sqliteFile, postgresURLFile, keyFile, caFile}
	return pid != 0 || slices.ContainsFunc(irreplaceable, d.has)
}

func (d Dir) moveFilesFrom(staging Dir) error {
	// The keys come last. If the move is cut short, no controller starts on the files before them.
	for _, name := range []string{sqliteFile, postgresURLFile, nameFile, networkFile, caFile, keyFile} {
		if !staging.has(name) {
			continue
		}
		if err := os.Rename(staging.path(name), d.path(name)); err != nil {
			return errors.Trace(err)
		}
	}
	if err := durable.Sync(string(d)); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(string(d)))
}
