package store_test

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/state/internal/store"
)

// The tests of this file use SQLite. Those of package state run on PostgreSQL too, and so cover the
// pipeline and the change log.

const firstScript = `
	CREATE TABLE peers (name TEXT NOT NULL PRIMARY KEY, run TEXT NOT NULL);
	CREATE TABLE books (title TEXT NOT NULL PRIMARY KEY, added BIGINT NOT NULL, lent_to TEXT, signed BOOLEAN NOT NULL);`

var shelf = store.Topic{Kind: 1, Group: "library"}

type book struct {
	title  string
	added  time.Time
	lentTo string
	signed bool
}

var bookColumns = store.NewMapping(func(b *book) []store.Binding {
	return []store.Binding{
		store.Bind("title", &b.title),
		store.Bind("added", store.Time(&b.added)),
		store.Bind("lent_to", store.Nullable(&b.lentTo)),
		store.Bind("signed", &b.signed),
	}
})

// newConfig returns the config of a database whose schema has the first script, and some more.
func newConfig(path string, laterScripts ...string) store.Config {
	scripts := fstest.MapFS{"migrations/1.sql": {Data: []byte(firstScript)}}
	for i, script := range laterScripts {
		scripts["migrations/"+strconv.Itoa(i+2)+".sql"] = &fstest.MapFile{Data: []byte(script)}
	}
	return store.Config{
		Location:   store.Location{Path: path},
		Schema:     store.Schema{Migrations: scripts, CopiedTables: []string{"books"}, TransientTables: []string{"peers"}},
		Controller: "a",
	}
}

func newPath(t *testing.T) string {
	return filepath.Join(t.TempDir(), "test.db")
}

func open(t *testing.T, config store.Config) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func insert(tx *store.Tx, b book) error {
	tx.Notify(shelf, b.title)
	return tx.Exec(`INSERT INTO books (`+bookColumns.Names()+`) VALUES (`+bookColumns.Parameters(1)+`)`, bookColumns.Arguments(&b)...)
}

func add(t *testing.T, db *store.DB, b book) {
	t.Helper()
	require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error { return insert(tx, b) }))
}

func books(t *testing.T, db *store.DB) []book {
	t.Helper()
	all, err := bookColumns.All(db.Unlocked(t.Context()), `FROM books ORDER BY title`)
	require.NoError(t, err)
	return all
}

func TestARowIsReadAsItWasWritten(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	full := book{title: "a", added: time.UnixMilli(1234), lentTo: "someone", signed: true}
	add(t, db, full)
	add(t, db, book{title: "b"})

	// The second row must not keep anything of the first, which was read into the same variable.
	assert.Equal(t, []book{full, {title: "b"}}, books(t, db))

	nulls, err := store.Value[int](db.Unlocked(t.Context()), `SELECT COUNT(*) FROM books WHERE lent_to IS NULL AND added = 0`)
	require.NoError(t, err)
	assert.Equal(t, 1, nulls)
}

func TestAQueryWithoutRowsGivesTheZeroValue(t *testing.T) {
	unlocked := open(t, newConfig(newPath(t))).Unlocked(t.Context())

	exists, err := store.Value[bool](unlocked, `SELECT TRUE FROM books`)
	require.NoError(t, err)
	assert.False(t, exists)

	first, err := bookColumns.First(unlocked, `FROM books`)
	require.NoError(t, err)
	assert.Nil(t, first)
}

func TestWatchersHearOnlyOfWhatCommits(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	add(t, db, book{title: "old"})
	watcher, err := store.WatchKeys[string](t.Context(), db, shelf, `SELECT title FROM books`)
	require.NoError(t, err)
	defer watcher.Kill()

	first := <-watcher.Changes()
	assert.True(t, first.Full)
	assert.Equal(t, []string{"old"}, first.Keys)

	refusal := errors.New("refused")
	err = db.Write(t.Context(), func(tx *store.Tx) error {
		require.NoError(t, insert(tx, book{title: "rolled back"}))
		return refusal
	})
	require.ErrorIs(t, err, refusal)
	add(t, db, book{title: "new"})

	assert.Equal(t, []string{"new"}, (<-watcher.Changes()).Keys)
	assert.Equal(t, []book{{title: "new"}, {title: "old"}}, books(t, db))
}

func TestAWriteThatHasBegunOutlivesItsCaller(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	ctx, cancel := context.WithCancel(t.Context())
	err := db.Write(ctx, func(tx *store.Tx) error {
		cancel()
		return insert(tx, book{title: "a"})
	})
	require.NoError(t, err)
	assert.Len(t, books(t, db), 1)

	err = db.Write(ctx, func(*store.Tx) error { return nil })
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAStepBeforeTheCommitRunsOnceForEachKey(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	err := db.Write(t.Context(), func(tx *store.Tx) error {
		for _, title := range []string{"first", "last"} {
			tx.BeforeCommit("key", func() error { return insert(tx, book{title: title}) })
		}
		changed, err := tx.HasChanges()
		assert.False(t, changed)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, []book{{title: "last"}}, books(t, db))
}

func TestALaterRunSupersedesAnEarlierOne(t *testing.T) {
	config := newConfig(newPath(t))
	earlier := open(t, config)
	later := open(t, config)
	require.NoError(t, later.Unlocked(t.Context()).Exec(`INSERT INTO peers VALUES ('a', $1)`, later.Run()))

	for db, want := range map[*store.DB]bool{earlier: true, later: false} {
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			assert.Equal(t, want, tx.Superseded())
			return nil
		})
		require.NoError(t, err)
	}
}

func TestAFailedStatementIsMarkedAsTheDatabases(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	add(t, db, book{title: "a"})
	err := db.Write(t.Context(), func(tx *store.Tx) error { return insert(tx, book{title: "a"}) })
	assert.ErrorIs(t, err, store.ErrDatabase)
	assert.NotErrorIs(t, err, store.ErrUnavailable)
}

func TestSQLiteIsCopiedBeforeItIsMigrated(t *testing.T) {
	path := newPath(t)
	add(t, open(t, newConfig(path)), book{title: "a"})

	assert.Empty(t, books(t, open(t, newConfig(path, `DELETE FROM books`))))
	assert.Len(t, books(t, open(t, newConfig(path+".v1"))), 1)
}

func TestADatabaseOfALaterReleaseIsRefused(t *testing.T) {
	path := newPath(t)
	open(t, newConfig(path, `DELETE FROM books`))

	_, err := store.Open(t.Context(), newConfig(path))
	assert.ErrorContains(t, err, "its format is version 2, and this croft reads up to 1")
}

func TestACopyHasOnlyTheCopiedTables(t *testing.T) {
	db := open(t, newConfig(newPath(t)))
	add(t, db, book{title: "a", added: time.UnixMilli(5), signed: true})
	require.NoError(t, db.Unlocked(t.Context()).Exec(`INSERT INTO peers VALUES ('a', 'run')`))

	copied := newConfig(newPath(t))
	require.NoError(t, db.CopyTo(t.Context(), copied.Location))
	assert.Equal(t, books(t, db), books(t, open(t, copied)))

	for table, want := range map[string]bool{"books": true, "peers": false, "no_such_table": false} {
		hasRows, err := store.HasRows(t.Context(), copied.Location, table)
		require.NoError(t, err)
		assert.Equal(t, want, hasRows, table)
	}
}

func TestAPostgresURLNeverShowsItsPassword(t *testing.T) {
	assert.Equal(t, "postgres://db:5433/croft", store.PostgresURL("postgres://user:secret@db:5433/croft").String())

	for _, bad := range []store.PostgresURL{"mysql://user:secret@db", "postgres://user:secret@db:port/croft"} {
		err := bad.Validate()
		require.Error(t, err)
		assert.NotContains(t, err.Error()+bad.String(), "secret")
	}
}
