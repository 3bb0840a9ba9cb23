package state

import (
	"context"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// A tx is one transaction.
type tx struct {
	*store.Tx
	st *State

	// actor is nil unless a user has asked for the transaction.
	actor *Actor

	// ledgerHasEntries is about the ledgers of all models. It is nil until it has been read.
	ledgerHasEntries *bool

	// zoneCountChanges has what is to be added to the counts of zones, before the commit.
	zoneCountChanges map[zoneCountKey]int
}

func (st *State) newTx(ctx context.Context, base *store.Tx) *tx {
	return &tx{Tx: base, st: st, actor: actorFrom(ctx)}
}

// read runs fn on a snapshot.
func (st *State) read(ctx context.Context, fn func(*tx) error) error {
	return st.db.Read(ctx, func(base *store.Tx) error {
		return fn(st.newTx(ctx, base))
	})
}

// write runs fn in a transaction, and tells the watchers once that is durable. There is one write
// at a time among all controllers, so fn sees the latest of everything.
//
// The first write of a user's call that changes anything also adds the call to the audit log. So
// no change commits without its line.
func (st *State) write(ctx context.Context, fn func(*tx) error) error {
	audited := false
	err := st.db.Write(ctx, func(base *store.Tx) error {
		if base.Superseded() {
			return provision.ErrFenced
		}
		t := st.newTx(ctx, base)
		if err := fn(t); err != nil {
			return err
		}
		if err := t.saveZoneCounts(); err != nil {
			return err
		}
		if !t.actor.needsAuditEntry() {
			return nil
		}

		changed, err := t.HasChanges()
		if err != nil {
			return err
		}
		if !changed {
			return nil
		}
		audited = true
		return t.addAuditEntry()
	})
	if err != nil {
		return err
	}
	if audited {
		actorFrom(ctx).audited.Store(true)
	}
	return nil
}

// addAuditEntry adds the actor's call to the audit log, and drops the oldest line if the log is full.
func (t *tx) addAuditEntry() error {
	entry := t.completeAuditEntry(t.actor.Entry, t.actor.Token)
	number, err := store.Value[int64](t, `INSERT INTO audit (number, `+auditColumns.Names()+`)
		VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM audit), `+auditColumns.Parameters(1)+`) RETURNING number`,
		auditColumns.Arguments(&entry)...)
	if err != nil {
		return err
	}
	if number <= MaxAudit {
		return nil
	}
	return t.Exec(`DELETE FROM audit WHERE number = $1`, number-MaxAudit)
}

// completeAuditEntry gives an entry its time, and the name of the token that made the call.
func (t *tx) completeAuditEntry(entry access.AuditEntry, token access.Token) access.AuditEntry {
	entry.Time = t.Now()
	entry.Token = token.Name

	// Each controller has tokens of its own, under the same names as the others have.
	if token.Controller != "" && t.st.Shared() {
		entry.Token += "@" + string(token.Controller)
	}
	return entry
}

// timestamp returns the time of the transaction, as it is stored.
func (t *tx) timestamp() store.Timestamp {
	return store.NewTimestamp(t.Now())
}

// withResult runs fn through transact, which is the read or the write method of a handle. It
// returns the result of fn only if the transaction has succeeded.
func withResult[Tx, Result any](
	ctx context.Context,
	transact func(context.Context, func(Tx) error) error,
	fn func(Tx) (Result, error),
) (Result, error) {
	var result Result
	err := transact(ctx, func(t Tx) error {
		var err error
		result, err = fn(t)
		return err
	})
	if err != nil {
		var none Result
		return none, err
	}
	return result, nil
}
