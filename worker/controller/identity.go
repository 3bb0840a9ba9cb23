package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/internal/privatefile"
)

// An identity is what a controller keeps outside its database, and needs in order to open that.
type identity struct {
	name peer.Name

	// key encrypts the secrets in the database.
	key []byte

	ca       *pki.CA
	location state.Location

	// keysAreNew is set if this start has made the key or the certificate authority.
	keysAreNew bool
}

// loadIdentity reads the identity of the controller in the directory, or makes one for a new
// controller. The requested database, unless empty, takes the place of the remembered one.
func (d Dir) loadIdentity(ctx context.Context, requested Database) (identity, error) {
	remembered, err := d.Database()
	if err != nil {
		return identity{}, err
	}
	if requested != "" && d.has(sqliteFile) {
		return identity{}, errors.Errorf("the controller in %s is on SQLite; "+
			"to move it, make a backup, and then: croft controller restore FILE --database URL", d)
	}
	id := identity{location: state.Location{Path: d.path(sqliteFile), URL: cmp.Or(requested, remembered)}}

	hasRunBefore := remembered != "" || (d.has(keyFile) && !d.has(firstStartFile))
	if err := d.checkDatabase(ctx, id.location, hasRunBefore); err != nil {
		return identity{}, err
	}

	hasDatabase := remembered != "" || d.has(sqliteFile)
	id.keysAreNew = !d.has(keyFile) || !d.has(caFile)
	id.key, err = d.readOrCreateKey(keyFile, hasDatabase, newEncryptionKey)
	if err != nil {
		return identity{}, err
	}
	caPEM, err := d.readOrCreateKey(caFile, hasDatabase, pki.NewCA)
	if err != nil {
		return identity{}, err
	}
	name, err := privatefile.ReadOrCreate(d.path(nameFile), newNameFile)
	if err != nil {
		return identity{}, err
	}
	id.name = peer.Name(strings.TrimSpace(string(name)))

	id.ca, err = pki.LoadCA(caPEM)
	if err != nil {
		return identity{}, err
	}
	return id, nil
}

// readOrCreateKey returns the content of a file with a key. A missing file is made only while the
// controller has no database, since a new key would not fit an existing one.
func (d Dir) readOrCreateKey(name string, hasDatabase bool, create func() ([]byte, error)) ([]byte, error) {
	return privatefile.ReadOrCreate(d.path(name), func() ([]byte, error) {
		if hasDatabase {
			return nil, errors.Errorf(
				"%s is missing, and the database is of no use without it; put it back", d.path(name))
		}
		if err := durable.WriteFile(d.path(firstStartFile), nil); err != nil {
			return nil, err
		}
		return create()
	})
}

// checkDatabase refuses a database that is empty although the controller has run before. Such a
// controller would know none of its machines, and would leave them running for ever.
func (d Dir) checkDatabase(ctx context.Context, location state.Location, hasRunBefore bool) error {
	if location.URL != "" {
		return d.checkPostgres(ctx, location, hasRunBefore)
	}
	if hasRunBefore {
		return d.checkSQLiteHasData(ctx, location)
	}
	return nil
}

// checkPostgres also refuses a server that cannot be reached, before any key is made for it.
func (d Dir) checkPostgres(ctx context.Context, location state.Location, hasRunBefore bool) error {
	hasData, err := location.Used(ctx)
	if err != nil {
		return errors.Annotatef(err, "cannot open the database %s", location)
	}
	if hasRunBefore && !hasData {
		return errors.Errorf("the database %s is empty, and this controller has run before; "+
			"give it its own with --database, or %s", location, d.restoreAdvice())
	}
	return nil
}

func (d Dir) checkSQLiteHasData(ctx context.Context, location state.Location) error {
	noData := errors.Errorf("the database %s is missing or empty, and this controller has run before; "+
		"put it back, or %s", location, d.restoreAdvice())

	// A missing or empty file is not opened. SQLite would make it anew, and would delete a
	// write-ahead log that may be all that is left.
	info, err := os.Stat(location.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return noData
	}
	if err != nil {
		return errors.Trace(err)
	}
	if info.Size() == 0 {
		return noData
	}

	hasData, err := location.Used(ctx)
	if err != nil {
		return errors.Errorf("cannot open the database %s: %v; if it is damaged, %s", location, err, d.restoreAdvice())
	}
	if !hasData {
		return noData
	}
	return nil
}

func (d Dir) restoreAdvice() string {
	return fmt.Sprintf("move %s away, and then run: croft controller restore FILE", d)
}

func newEncryptionKey() ([]byte, error) {
	key := make([]byte, state.KeySize)
	if _, err := rand.Read(key); err != nil {
		return nil, errors.Trace(err)
	}
	return key, nil
}

// newNameFile returns the content of nameFile for a new controller.
func newNameFile() ([]byte, error) {
	hostname, _ := os.Hostname() // newName does without one.
	return []byte(newName(hostname) + "\n"), nil
}

// dnsLabelPattern finds the part of a host's name that can begin one label of a DNS name.
var dnsLabelPattern = text.Pattern(`[a-z0-9][a-z0-9-]{0,29}`)

// newName returns the host's name with a random suffix. The result is one label of a DNS name,
// since it goes into the controller's certificate.
func newName(hostname string) string {
	prefix := cmp.Or(dnsLabelPattern().FindString(strings.ToLower(hostname)), "croft")
	suffix := strings.ToLower(rand.Text()[:4])
	return prefix + "-" + suffix
}

// confirmIdentity is called once the database has accepted an identity. It writes the files that
// follow from the identity, and ends a first start.
func (d Dir) confirmIdentity(id identity) error {
	certificate := func() ([]byte, error) { return []byte(id.ca.CertPEM()), nil }
	if _, err := privatefile.ReadOrCreate(d.path(caCertFile), certificate); err != nil {
		return err
	}

	remembered, err := d.Database()
	if err != nil {
		return err
	}
	if remembered != id.location.URL {
		if err := d.rememberDatabase(id.location.URL); err != nil {
			return err
		}
	}

	if !d.has(firstStartFile) {
		return nil
	}
	if err := os.Remove(d.path(firstStartFile)); err != nil {
		return errors.Trace(err)
	}
	return durable.Sync(string(d))
}

// discardNewKeys removes keys that were just made for a database which turns out to have other
// keys, so that the right ones can be imported. It always returns the error that tells the user so.
func (d Dir) discardNewKeys(id identity) error {
	// If a file stays, import-keys says what to do about it.
	_ = os.Remove(d.path(keyFile))
	_ = os.Remove(d.path(caFile))
	return errors.Errorf("the database %s has a controller already; to add this one, first run on that one's host: "+
		"croft controller export-keys | ssh THIS-HOST croft controller import-keys", id.location)
}
