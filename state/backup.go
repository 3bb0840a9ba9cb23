package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state/internal/store"
)

// restoredIDGap is how far a restore moves the counters of machines and jobs. It takes them past
// the ids that the original controller has handed out since the backup.
const restoredIDGap = 1_000_000

// Snapshot writes the database, as it is at one moment, to a new SQLite file.
func (st *State) Snapshot(ctx context.Context, path string) error {
	return st.db.CopyTo(ctx, store.Location{Path: path})
}

// CopyTo fills a PostgreSQL database, which no controller has used, with all that this one has.
func (st *State) CopyTo(ctx context.Context, url PostgresURL) error {
	return errors.Annotatef(st.copyToUnused(ctx, Location{URL: url}), "cannot restore into %s", url)
}

func (st *State) copyToUnused(ctx context.Context, target Location) error {
	used, err := target.Used(ctx)
	if err != nil {
		return err
	}
	if used {
		return errors.New("it is in use by a controller; give an empty database")
	}
	return st.db.CopyTo(ctx, target.inStore())
}

// PrepareRestored prepares an open snapshot to take the place of the controller that it was made from. That
// controller has gone on since, and may still be running. So every model is paused and marked as
// restored, and no job that was pending is run.
func (st *State) PrepareRestored(ctx context.Context) error {
	restorer := &Actor{
		Token: access.Token{Name: access.AdminName, Role: access.Admin},
		Entry: access.AuditEntry{Action: "controller restore", From: string(st.Name())},
	}
	return st.write(WithActor(ctx, restorer), func(t *tx) error {
		if err := t.cancelPendingJobs("it was pending in a backup, and may have run since"); err != nil {
			return err
		}
		if err := t.Exec(`UPDATE models SET paused = TRUE, restored = TRUE, holder = ''`); err != nil {
			return err
		}

		// The controllers of the backup hold no lease here, and their own tokens are void.
		if err := t.Exec(`UPDATE peers SET term = 0, addresses = '[]', direct = '[]'`); err != nil {
			return err
		}
		if err := t.Exec(`DELETE FROM tokens WHERE controller <> ''`); err != nil {
			return err
		}

		if err := t.Exec(`UPDATE owners SET next_number = next_number + $1`, restoredIDGap); err != nil {
			return err
		}
		return t.Exec(`UPDATE controller SET jobs = jobs + $1`, restoredIDGap)
	})
}

func (t *tx) cancelPendingJobs(reason string) error {
	pending, err := t.jobsWhere(`status = $1`, job.Pending)
	if err != nil {
		return err
	}
	for i := range pending {
		err := t.advanceJob(&pending[i], job.Change{Event: job.Concluded, Outcome: job.Canceled, Reason: reason})
		if err != nil {
			return err
		}
	}
	return nil
}
