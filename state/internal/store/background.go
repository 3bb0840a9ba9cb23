package store

import (
	"context"

	"github.com/juju/errors"
)

// writesPerCheckpoint is so low that background writes do not fill the thousand pages of SQLite's log
// after which a commit has to copy that log into the database, and so holds the writer for long.
const writesPerCheckpoint = 64

// InBackground calls write, which makes a write that nobody waits for, such as that of a machine's
// log. Such writes queue here, and only one at a time joins the queue for the writer. So however
// many there are, any other write waits for at most one of them.
func (db *DB) InBackground(ctx context.Context, write func() error) error {
	select {
	case db.backgroundSlot <- struct{}{}:
		defer func() { <-db.backgroundSlot }()
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}

	if err := write(); err != nil {
		return err
	}
	db.backgroundWrites++
	if db.backgroundWrites%writesPerCheckpoint == 0 {
		_ = db.Checkpoint(ctx) // The write is durable, and a later commit does what this leaves.
	}
	return nil
}
