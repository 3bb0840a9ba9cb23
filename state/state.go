// Package state is Croft's database: its schema, transactions and watchers.
//
// Every rule that guards a machine or an instance is checked here, inside the
// transaction that acts on it, so a worker with an old view of the world can
// only be refused. The package imports no other layer but core, and is not
// offered to other programs.
package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/uptime"
)

// KeySize is the length of Config.Key.
const KeySize = 32

// ErrWrongKey says that the database was made with another key.
const ErrWrongKey = errors.ConstError("it belongs to a controller with other keys")

// Config says where the database is, and holds what is kept outside it.
type Config struct {
	Location

	// Key encrypts credentials and signs join secrets.
	Key []byte

	// Self is the controller that opens the database. Its Term is not used.
	Self peer.Controller

	// Reach tells new agents how to find the controllers. Without it they are told nothing.
	// If the store of agents fails, it returns the addresses beside the error.
	Reach func() (peer.Discovery, error)
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Location == Location{}:
		return errors.NotValidf("empty Location")
	case len(c.Key) != KeySize:
		return errors.NotValidf("key of %d bytes", len(c.Key))
	case c.Self.Name == "":
		return errors.NotValidf("empty Self")
	}
	return nil
}

// State is an open database.
type State struct {
	database
	config Config
	keys   keys
	hub    hub

	// log is nil on SQLite, where no other controller writes.
	log *changeLog

	// writing and reading are semaphores. The order of the writes is also the
	// order in which watchers hear of them.
	writing, reading chan struct{}

	// On SQLite these differ, since a connection's cache is lost to another's write.
	writer, readers *pool

	uuid, run string

	// serving is when the database was opened, or when the controller last took a lease.
	serving atomic.Pointer[time.Time]
	clock   uptime.Clock
}

// A pool is connections, and the statements that have been prepared for them.
type pool struct {
	*sql.DB
	statements sync.Map // of SQL text to *sql.Stmt
}

const (
	maxReaders = 4

	// maxIdle has room for the readers, the writer, a lease's renewal, and preparing a statement.
	maxIdle = maxReaders + 3
)

// Open opens or creates the database, migrates it, and fences off any earlier run
// of the same controller.
func Open(ctx context.Context, config Config) (_ *State, err error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	defer errors.DeferredAnnotatef(&err, "cannot open the database %s", config.Location)
	st := &State{config: config, run: rand.Text(), writing: make(chan struct{}, 1), reading: make(chan struct{}, maxReaders)}
	st.serving.Store(new(time.Now()))
	if st.keys, err = deriveKeys(config.Key); err != nil {
		return nil, err
	}
	if st.database, err = config.connect(config.Self.Name); err != nil {
		return nil, err
	}
	st.db.SetMaxIdleConns(maxIdle)
	st.writer = &pool{DB: st.db}
	if st.readers = st.writer; !st.Shared() {
		readers, _ := openSQLite(config.Path, readersCache) // the same path has just been opened
		readers.SetMaxIdleConns(maxIdle)
		st.readers = &pool{DB: readers}
	}
	if err := st.takeOver(ctx); err != nil {
		_ = st.Close()
		return nil, err
	}
	return st, nil
}

func (st *State) takeOver(ctx context.Context) error {
	if err := st.migrate(ctx, migrations); err != nil {
		return err
	}
	if st.Shared() {
		config, err := st.config.URL.parse(st.Name())
		if err == nil {
			err = st.endTransactions(ctx, st.Name())
		}
		if err == nil {
			st.log, err = startChangeLog(ctx, st, config)
		}
		if err != nil {
			return err
		}
	}
	return st.transact(ctx, st.writing, nil, func(t *tx) error {
		if _, err := one[string](t, st.dialect.turn, st.Name()); err != nil {
			return err
		}
		if err := t.checkKey(); err != nil {
			return err
		}
		return t.register()
	})
}

// checkKey refuses the wrong key. A new database takes any.
func (t *tx) checkKey() error {
	check := t.st.keys.digest("the key")
	err := t.exec(`INSERT INTO controller (uuid, key_check) SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM controller)`, uuid.NewString(), check)
	if err != nil {
		return err
	}
	t.st.uuid, err = one[string](t, `SELECT uuid FROM controller WHERE key_check = $1`, check)
	if err == nil && t.st.uuid == "" {
		return ErrWrongKey
	}
	return err
}

// ControllerUUID returns the name that all controllers of the database share.
func (st *State) ControllerUUID() string { return st.uuid }

// Clock returns the one by which deadlines pass. Whoever runs the controller's workers runs it too.
func (st *State) Clock() *uptime.Clock { return &st.clock }

// awake returns since when the controller has run without a break.
func (st *State) awake() time.Time { return instant.Latest(*st.serving.Load(), st.clock.Thawed()) }

// Name returns that of the controller which opened the database.
func (st *State) Name() peer.Name { return st.config.Self.Name }

// Shared reports whether other controllers can use the database too.
func (st *State) Shared() bool { return st.config.URL != "" }

// Ping makes sure that the database answers.
func (st *State) Ping(ctx context.Context) error { return st.failure(st.db.PingContext(ctx)) }

// Close waits for the transactions that are under way, and closes the database.
func (st *State) Close() error {
	st.writing <- struct{}{}
	defer func() { <-st.writing }()
	if st.log != nil {
		st.log.stop()
	}
	readersErr := st.readers.Close()
	writerErr := st.writer.Close()
	return errors.Trace(cmp.Or(readersErr, writerErr))
}

// Reach returns what agents are told of the controllers.
func (st *State) Reach() (peer.Discovery, error) {
	if st.config.Reach == nil {
		return peer.Discovery{}, nil
	}
	return st.config.Reach()
}
