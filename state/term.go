package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
)

// Term is the backend of the workers that may run only while the controller holds its
// lease. Once that has ended, their writes fail with ErrLeaseLost.
type Term struct {
	*State
	number peer.Term
}

// BeginTerm takes a new lease for the controller, and with it a share of the models.
func (st *State) BeginTerm(ctx context.Context) (*Term, error) {
	return writes(ctx, st, func(t *tx) (*Term, error) {
		self, err := t.peer(st.Name())
		if err != nil {
			return nil, err
		}
		number, err := one[peer.Term](t, `UPDATE controller SET terms = terms + 1 RETURNING terms`)
		if err != nil {
			return nil, err
		}
		if err := t.endTerm(self.Term); err != nil {
			return nil, err
		}
		if err := t.exec(`UPDATE models SET fence = fence + 1 WHERE holder = $1`, self.Name); err != nil {
			return nil, err
		}
		if err := t.exec(`UPDATE peers SET term = $2 WHERE name = $1`, self.Name, number); err != nil {
			return nil, err
		}
		if err := t.exec(`INSERT INTO pulses (term, beats) VALUES ($1, 0)`, number); err != nil {
			return nil, err
		}
		// Without a lease the controller serves no agent, so that time counts towards no deadline.
		st.serving.Store(new(t.now))
		return &Term{State: st, number: number}, t.spread()
	})
}

func (t *tx) endTerm(number peer.Term) error {
	absent, err := column[string](t, `DELETE FROM presence WHERE term = $1 RETURNING subject`, number)
	if err != nil {
		return err
	}
	t.notify(topic{kind: presenceTopic}, absent...)
	t.notify(topic{kind: peersTopic})
	if err := t.exec(`DELETE FROM pulses WHERE term = $1`, number); err != nil {
		return err
	}
	return t.exec(`UPDATE peers SET term = 0 WHERE term = $1`, number)
}

// handOver ends a term, and spreads its models over the other controllers.
func (t *tx) handOver(number peer.Term) error {
	if err := t.endTerm(number); err != nil {
		return err
	}
	return t.spread()
}

func (term *Term) write(ctx context.Context, fn func(*tx) error) error {
	return term.State.write(ctx, func(t *tx) error {
		if held, err := one[bool](t, `SELECT TRUE FROM peers WHERE term = $1`, term.number); !held {
			return cmp.Or(err, error(provision.ErrLeaseLost))
		}
		return fn(t)
	})
}

// Renew renews the lease, and returns the pulses of the other controllers that hold one.
// It does not wait for the write lock, which a frozen controller may have.
func (term *Term) Renew(ctx context.Context) (others []peer.Heartbeat, err error) {
	if _, err := term.db.ExecContext(ctx, `UPDATE pulses SET beats = beats + 1 WHERE term = $1`, int64(term.number)); err != nil {
		return nil, term.failure(err)
	}
	cursor, err := term.db.QueryContext(ctx, `SELECT name, term, beats FROM peers JOIN pulses USING (term)`)
	if err != nil {
		return nil, term.failure(err)
	}
	defer func() { _ = cursor.Close() }()
	var all []peer.Heartbeat
	for err == nil && cursor.Next() {
		var p peer.Heartbeat
		err = cursor.Scan(&p.Name, &p.Term, &p.Beats)
		all = append(all, p)
	}
	if err = cmp.Or(err, cursor.Err()); err != nil {
		return nil, term.failure(err)
	}
	own := slices.IndexFunc(all, func(p peer.Heartbeat) bool { return p.Term == term.number })
	if own < 0 {
		return nil, provision.ErrLeaseLost
	}
	return slices.Delete(all, own, own+1), nil
}

// Depose ends the lease of another controller, unless its pulse has changed since.
func (term *Term) Depose(ctx context.Context, silent peer.Heartbeat) error {
	if err := term.endTransactions(ctx, silent.Name); err != nil {
		return err
	}
	return term.write(ctx, func(t *tx) error {
		if ended, err := t.changed(`DELETE FROM pulses WHERE term = $1 AND beats = $2`, silent.Term, silent.Beats); !ended {
			return err
		}
		return t.handOver(silent.Term)
	})
}

// Resign ends the lease, so that other controllers take the models over at once.
func (term *Term) Resign(ctx context.Context) error {
	return term.write(ctx, func(t *tx) error { return t.handOver(term.number) })
}

// Expire ends the lease of a job that has run out, unless the job has ended meanwhile.
func (term *Term) Expire(ctx context.Context, lease job.Lease) error {
	return term.write(ctx, func(t *tx) error { return t.expire(lease) })
}
