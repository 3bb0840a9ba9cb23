package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// A term is the time in which a controller holds its lease without a break. The controller shows
// that it is alive by raising a count of heartbeats in the table "pulses". Another controller that
// sees the count stand still for too long ends the term.

// Term is the backend of the workers that may run only while the controller holds its lease.
// Once the term has ended, their writes fail with ErrLeaseLost.
type Term struct {
	*State
	number peer.Term
}

// BeginTerm takes a new lease for the controller, and with it a share of the models. It ends the
// controller's previous term.
func (st *State) BeginTerm(ctx context.Context) (*Term, error) {
	return withResult(ctx, st.write, func(t *tx) (*Term, error) {
		self, err := t.peerNamed(st.Name())
		if err != nil {
			return nil, err
		}
		if err := t.endTerm(self.Term); err != nil {
			return nil, err
		}

		// The workers of the previous term must not write any more, even for a model that stays.
		if err := t.Exec(`UPDATE models SET fence = fence + 1 WHERE holder = $1`, self.Name); err != nil {
			return nil, err
		}

		number, err := store.Value[peer.Term](t, `UPDATE controller SET terms = terms + 1 RETURNING terms`)
		if err != nil {
			return nil, err
		}
		if err := t.Exec(`UPDATE peers SET term = $2 WHERE name = $1`, self.Name, number); err != nil {
			return nil, err
		}
		if err := t.Exec(`INSERT INTO pulses (term, beats) VALUES ($1, 0)`, number); err != nil {
			return nil, err
		}
		if err := t.assignModels(); err != nil {
			return nil, err
		}

		// Without a lease the controller serves no agent, so that time counts towards no deadline.
		st.servingSince.Store(new(t.Now()))
		return &Term{State: st, number: number}, nil
	})
}

// endTerm drops a lease, and all that its controller has said of who is connected to it.
func (t *tx) endTerm(number peer.Term) error {
	if err := t.dropPresenceOf(number); err != nil {
		return err
	}
	t.Notify(controllerTopic(peersTopic))
	if err := t.Exec(`DELETE FROM pulses WHERE term = $1`, number); err != nil {
		return err
	}
	return t.Exec(`UPDATE peers SET term = 0 WHERE term = $1`, number)
}

func (t *tx) dropPresenceOf(number peer.Term) error {
	subjects, err := store.Values[string](t, `DELETE FROM presence WHERE term = $1 RETURNING subject`, number)
	if err != nil {
		return err
	}
	t.Notify(controllerTopic(presenceTopic), subjects...)
	return nil
}

// endTermAndReassign ends a term, and spreads its models over the other controllers.
func (t *tx) endTermAndReassign(number peer.Term) error {
	if err := t.endTerm(number); err != nil {
		return err
	}
	return t.assignModels()
}

// write is State.write, for as long as the term lasts.
func (term *Term) write(ctx context.Context, fn func(*tx) error) error {
	return term.State.write(ctx, func(t *tx) error {
		lasts, err := store.Value[bool](t, `SELECT TRUE FROM peers WHERE term = $1`, term.number)
		if err != nil {
			return err
		}
		if !lasts {
			return provision.ErrLeaseLost
		}
		return fn(t)
	})
}

// Renew renews the lease, and returns the heartbeats of the other controllers that hold one. It
// does not wait for the write lock, which a frozen controller may have.
func (term *Term) Renew(ctx context.Context) ([]peer.Heartbeat, error) {
	unlocked := term.db.Unlocked(ctx)
	if err := unlocked.Exec(`UPDATE pulses SET beats = beats + 1 WHERE term = $1`, term.number); err != nil {
		return nil, err
	}

	targets := func(h *peer.Heartbeat) []any { return []any{&h.Name, &h.Term, &h.Beats} }
	all, err := store.Rows(unlocked, targets, `SELECT name, term, beats FROM peers JOIN pulses USING (term)`)
	if err != nil {
		return nil, err
	}
	own := slices.IndexFunc(all, func(h peer.Heartbeat) bool { return h.Term == term.number })
	if own < 0 {
		return nil, provision.ErrLeaseLost
	}
	return slices.Delete(all, own, own+1), nil
}

// EndPeerLease ends the lease of another controller, unless that has had a heartbeat since the one given.
func (term *Term) EndPeerLease(ctx context.Context, last peer.Heartbeat) error {
	// The silent controller may be frozen with the write lock in its hands.
	if err := term.db.EndTransactionsOf(ctx, string(last.Name)); err != nil {
		return err
	}
	return term.write(ctx, func(t *tx) error {
		stillSilent, err := t.ExecTouched(`DELETE FROM pulses WHERE term = $1 AND beats = $2`, last.Term, last.Beats)
		if err != nil {
			return err
		}
		if !stillSilent {
			return nil
		}
		return t.endTermAndReassign(last.Term)
	})
}

// Resign ends the lease, so that the other controllers take the models over at once.
func (term *Term) Resign(ctx context.Context) error {
	return term.write(ctx, func(t *tx) error {
		return t.endTermAndReassign(term.number)
	})
}
