// Package state is Croft's database: its schema, transactions and watchers.
//
// Every rule that guards a machine or an instance is checked here, inside the
// transaction that acts on it, so a worker with an old view of the world can
// only be refused. The package imports nothing of Croft's but core, and is not
// offered to other programs.
package state

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"
	"github.com/pressly/goose/v3"

	"github.com/croftworks/croft/core/launch"
)

//go:embed migrations/*.sql
var migrations embed.FS

// KeySize is the length of Config.Key.
const KeySize = 32

// Config says where the database is, and holds what is kept outside it.
type Config struct {
	// Path is the SQLite file. The caller must hold the lock of its directory.
	Path string

	// Key encrypts credentials and signs join secrets.
	Key []byte

	// Controller tells new agents how to reach this controller.
	Controller func() (launch.Controller, error)
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Path == "":
		return errors.NotValidf("empty Path")
	case len(c.Key) != KeySize:
		return errors.NotValidf("key of %d bytes", len(c.Key))
	case c.Controller == nil:
		return errors.NotValidf("nil Controller")
	}
	return nil
}

// State is an open database.
type State struct {
	config  Config
	keys    keys
	db      *sql.DB
	dialect dialect
	hub     hub

	// writing and reading are semaphores. The order of the writes is also the
	// order in which watchers hear of them.
	writing, reading chan struct{}
	statements       sync.Map // of SQL text to *sql.Stmt

	uuid   string
	fence  int64
	opened time.Time
}

const maxReaders = 4

// Open opens or creates the database, migrates it, and fences off whoever had it
// open before.
func Open(ctx context.Context, config Config) (*State, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	keys, err := deriveKeys(config.Key)
	if err != nil {
		return nil, errors.Trace(err)
	}
	db, err := openSQLite(config.Path)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the database")
	}
	st := &State{
		config: config, keys: keys, db: db, dialect: sqliteDialect, opened: time.Now(),
		writing: make(chan struct{}, 1), reading: make(chan struct{}, maxReaders),
	}
	if err := st.takeOver(ctx); err != nil {
		_ = db.Close()
		return nil, errors.Annotatef(err, "cannot open the database %s", config.Path)
	}
	return st, nil
}

func (st *State) takeOver(ctx context.Context) error {
	if err := st.migrate(ctx); err != nil {
		return err
	}
	err := st.db.QueryRowContext(ctx, `UPDATE controller SET fence = fence + 1 RETURNING uuid, fence`).Scan(&st.uuid, &st.fence)
	if errors.Is(err, sql.ErrNoRows) {
		st.uuid = uuid.NewString()
		_, err = st.db.ExecContext(ctx, `INSERT INTO controller (uuid, fence) VALUES ($1, 0)`, st.uuid)
	}
	return errors.Trace(err)
}

func (st *State) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return errors.Trace(err)
	}
	migrator, err := goose.NewProvider(st.dialect.goose, st.db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return errors.Trace(err)
	}
	current, latest, err := migrator.GetVersions(ctx)
	switch {
	case err != nil:
		return errors.Trace(err)
	case current > latest:
		return errors.Errorf("its format is version %d, and this croft reads up to %d; use a newer croft", current, latest)
	case current < latest:
		_, err = migrator.Up(ctx)
	}
	return errors.Trace(err)
}

// ControllerUUID returns the name that the controller has had since its first run.
func (st *State) ControllerUUID() string {
	return st.uuid
}

// Close waits for the transactions that are under way, and closes the database.
func (st *State) Close() error {
	st.writing <- struct{}{}
	defer func() { <-st.writing }()
	return errors.Trace(st.db.Close())
}

// Controller returns what agents are told of the controller.
func (st *State) Controller() (launch.Controller, error) { return st.config.Controller() }
