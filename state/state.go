package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/state/internal/store"
)

// FullDisk is the number of free bytes below which a disk counts as full.
const FullDisk = store.FullDisk

// Config says where the database is, and holds what is kept outside it.
type Config struct {
	Location

	// Key encrypts credentials and signs join secrets. It has KeySize bytes.
	Key []byte

	// Self is the controller that opens the database. Its Term is not used.
	Self peer.Controller

	// Discovery returns what new agents are told of the controllers. Without it they are told
	// nothing. If the store of agent binaries fails, it returns the addresses beside the error.
	Discovery func() (peer.Discovery, error)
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
	db     *store.DB
	config Config
	keys   keyring

	controllerUUID string

	// servingSince is when the database was opened, or when the controller last took a lease.
	servingSince atomic.Pointer[time.Time]

	// clock notices the times in which the process was frozen.
	clock uptime.Clock

	loadFollowers loadFollowers
}

// Close waits for the write that is under way, and closes the database.
func (st *State) Close() error {
	return st.db.Close()
}

// ControllerUUID returns the identity that all controllers of the database share.
func (st *State) ControllerUUID() string {
	return st.controllerUUID
}

// Name returns the name of the controller that opened the database.
func (st *State) Name() peer.Name {
	return st.config.Self.Name
}

// Shared reports whether other controllers can use the database too.
func (st *State) Shared() bool {
	return st.db.Shared()
}

// Clock returns the clock by which deadlines pass. Whoever runs the controller's workers must
// run it too.
func (st *State) Clock() *uptime.Clock {
	return &st.clock
}

// awakeSince returns since when the controller has served without a break. Time before that
// counts towards no deadline, since no agent could have been heard in it.
func (st *State) awakeSince() time.Time {
	return instant.Latest(*st.servingSince.Load(), st.clock.LastResumed())
}

// Discovery returns what agents are told of the controllers. It may have to read an agent binary,
// so it must not be called inside a transaction.
func (st *State) Discovery() (peer.Discovery, error) {
	if st.config.Discovery == nil {
		return peer.Discovery{}, nil
	}
	return st.config.Discovery()
}

// Ping makes sure that the database answers.
func (st *State) Ping(ctx context.Context) error {
	return st.db.Ping(ctx)
}

// CheckRoom returns an error if the disk of a SQLite database is full. Callers ask before they
// add anything, so that the room which is left serves the writes that can end the trouble.
func (st *State) CheckRoom() error {
	return st.db.CheckRoom()
}

// Checkpoint lets SQLite's next commits write over its write-ahead log. It fails with
// ErrDiskFull if the database's file cannot grow. On PostgreSQL it does nothing.
func (st *State) Checkpoint(ctx context.Context) error {
	return st.db.Checkpoint(ctx)
}
