package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/state"
)

// The files in a controller's directory.
const (
	ControllerLock = "lock"

	databaseFile = "croft.db"
	postgresFile = "database"
	keyFile      = "key"
	caFile       = "ca.pem"
	caCertFile   = "ca.crt"
	nameFile     = "name"
	networkFile  = "network.json"
	binariesDir  = "agents"
	executorDir  = "executor"

	// firstStartFile is there from before the keys are made until the database has taken them. It tells
	// a first start that was cut short from a controller that has lost its database.
	firstStartFile = "first-start"
)

// ControllerDir is the directory of a controller.
type ControllerDir string

func (d ControllerDir) path(name string) string { return filepath.Join(string(d), name) }

func (d ControllerDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// Used reports whether a controller has run in the directory, or is ready to.
func (d ControllerDir) Used() bool { return d.has(ControllerLock) || d.has(keyFile) }

// Database is the URL of a PostgreSQL database, or empty for SQLite. It prints without its password.
type Database = state.PostgresURL

// Database returns the one that the controller last ran on.
func (d ControllerDir) Database() (Database, error) {
	url, err := os.ReadFile(d.path(postgresFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return Database(strings.TrimSpace(string(url))), errors.Trace(err)
}

// An identity is what a controller keeps outside its database.
type identity struct {
	name     peer.Name
	key      []byte
	ca       *pki.CA
	location state.Location

	// fresh is set if the keys have just been made.
	fresh bool
}

// identify reads or makes the identity of a controller, which may be given a database.
func (d ControllerDir) identify(ctx context.Context, given Database) (id identity, err error) {
	remembered, err := d.Database()
	if err != nil {
		return id, err
	}
	id.location = state.Location{Path: d.path(databaseFile), URL: cmp.Or(given, remembered)}
	if given != "" && d.has(databaseFile) {
		return id, errors.Errorf("the controller in %s is on SQLite; to move it, make a backup, and then: croft controller restore FILE --database URL", d)
	}
	if err := d.checkDatabase(ctx, id.location, remembered != ""); err != nil {
		return id, err
	}
	secret := func(name string, create func() ([]byte, error)) ([]byte, error) {
		return readOrCreate(d.path(name), func() ([]byte, error) {
			if remembered != "" || d.has(databaseFile) {
				return nil, errors.Errorf("%s is missing, and the database is of no use without it; put it back", d.path(name))
			}
			id.fresh = true
			if err := durable.WriteFile(d.path(firstStartFile), nil); err != nil {
				return nil, err
			}
			return create()
		})
	}
	key, err := secret(keyFile, newKey)
	if err != nil {
		return id, err
	}
	caPEM, err := secret(caFile, pki.NewCA)
	if err != nil {
		return id, err
	}
	name, err := readOrCreate(d.path(nameFile), newName)
	if err != nil {
		return id, err
	}
	id.key, id.name = key, peer.Name(strings.TrimSpace(string(name)))
	id.ca, err = pki.LoadCA(caPEM)
	return id, err
}

// checkDatabase refuses a database that is empty although the controller has run before. As a new
// controller it would know none of its machines, and would leave them running for ever.
func (d ControllerDir) checkDatabase(ctx context.Context, location state.Location, remembered bool) error {
	ranBefore := remembered || (d.has(keyFile) && !d.has(firstStartFile))
	wayOut := fmt.Sprintf("move %s away, and then run: croft controller restore FILE", d)
	if location.URL != "" {
		used, err := location.Used(ctx)
		if err != nil {
			return errors.Annotatef(err, "cannot open the database %s", location)
		}
		if !used && ranBefore {
			return errors.Errorf("the database %s is empty, and this controller has run before; give it its own with --database, or %s",
				location, wayOut)
		}
		return nil
	}
	if !ranBefore {
		return nil
	}
	// SQLite would make the file, and would delete a write-ahead log that may be all that is left.
	info, err := os.Stat(location.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	used := false
	if err == nil && info.Size() > 0 {
		if used, err = location.Used(ctx); err != nil {
			return errors.Errorf("cannot open the database %s: %v; if it is damaged, %s", location, err, wayOut)
		}
	}
	if !used {
		return errors.Errorf("the database %s is missing or empty, and this controller has run before; put it back, or %s", location, wayOut)
	}
	return nil
}

func newKey() ([]byte, error) {
	key := make([]byte, state.KeySize)
	_, err := rand.Read(key)
	return key, errors.Trace(err)
}

var nameable = text.Pattern(`[a-z0-9][a-z0-9-]{0,29}`)

// newName follows the host's, and is one label of a DNS name.
func newName() ([]byte, error) {
	host, _ := os.Hostname()
	return []byte(cmp.Or(nameable().FindString(strings.ToLower(host)), "croft") + "-" + strings.ToLower(rand.Text()[:4]) + "\n"), nil
}

// settle writes what follows from an identity that the database has taken.
func (d ControllerDir) settle(id identity) error {
	if _, err := readOrCreate(d.path(caCertFile), func() ([]byte, error) { return []byte(id.ca.CertPEM()), nil }); err != nil {
		return err
	}
	remembered, err := d.Database()
	if err != nil {
		return err
	}
	if remembered != id.location.URL {
		if err := durable.WriteFile(d.path(postgresFile), []byte(string(id.location.URL)+"\n")); err != nil {
			return err
		}
	}
	if !d.has(firstStartFile) {
		return nil
	}
	if err := os.Remove(d.path(firstStartFile)); err != nil {
		return errors.Trace(err)
	}
	return durable.SyncDir(string(d))
}

// disown removes keys that were made for a database that has others.
func (d ControllerDir) disown(id identity, refusal error) error {
	if !id.fresh {
		return refusal
	}
	_, _ = os.Remove(d.path(keyFile)), os.Remove(d.path(caFile))
	return errors.Errorf("the database %s has a controller already; to add this one, first run on that one's host: "+
		"croft controller export-keys | ssh THIS-HOST croft controller import-keys", id.location)
}

// populate has fill make a controller's files apart, and moves them in only if that succeeds.
// It replaces nothing that could be missed.
func (d ControllerDir) populate(fill func(stage ControllerDir) error) error {
	if pid, _ := lockfile.Holder(d.path(ControllerLock)); pid != 0 || slices.ContainsFunc([]string{databaseFile, postgresFile, keyFile, caFile}, d.has) {
		return errors.Errorf("%s has a controller already; move that directory away, or choose an empty home with CROFT_HOME", d)
	}
	for _, dir := range []string{filepath.Dir(string(d)), string(d)} {
		if _, absent := os.Stat(dir); absent != nil {
			defer func() { _ = os.Remove(dir) }() // it stays unless it is empty
		}
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return errors.Trace(err)
	}
	dir, err := os.MkdirTemp(string(d), snapshotPrefix)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	stage := ControllerDir(dir)
	if err := fill(stage); err != nil {
		return err
	}
	// The keys are last: without them no controller starts on what came before.
	for _, name := range []string{databaseFile, postgresFile, nameFile, networkFile, caFile, keyFile} {
		if !stage.has(name) {
			continue
		}
		if err := os.Rename(stage.path(name), d.path(name)); err != nil {
			return errors.Trace(err)
		}
	}
	if err := durable.SyncDir(string(d)); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(string(d)))
}
