package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// This file has the calls by which a claim is followed, kept alive, extended or given up.

// WatchClaims watches the claims of one user.
func (m *Model) WatchClaims(user string) watcher.Notify {
	return m.st.db.Watch(scopedTopicOf(m.uuid, claimsTopic, user))
}

// RenewClaim returns a claim as it is now, and tells it that its client is still there.
func (m *Model) RenewClaim(ctx context.Context, claim inventory.Claim) (inventory.Claim, error) {
	current, err := withResult(ctx, m.read, func(t *modelTx) (inventory.Claim, error) { return t.requireSameClaim(claim) })
	if err != nil {
		return inventory.Claim{}, err
	}
	if current.Lease.IsZero() || time.Until(current.Lease) > inventory.ClaimLeaseTime*2/3 {
		return current, nil
	}

	// No watcher is told. The pool reads the new lease when the old one would have ended.
	err = m.write(ctx, func(t *modelTx) error {
		lease := store.NewTimestamp(t.Now().Add(inventory.ClaimLeaseTime))
		return t.Exec(`UPDATE claims SET lease = $5 WHERE model = $1 AND claimed_by = $2 AND name = $3 AND id = $4 AND lease = $6`,
			t.UUID, claim.By, claim.Name, claim.ID, lease, store.Time(&current.Lease))
	})
	return current, err
}

// AbandonClaim ends a claim whose client has gone, if the claim needs that client.
func (m *Model) AbandonClaim(ctx context.Context, claim inventory.Claim) error {
	return m.write(ctx, func(t *modelTx) error {
		current, err := t.findSameClaim(claim)
		if err != nil || current == nil || current.Lease.IsZero() {
			return err
		}
		return t.endClaim(*current, RemoveOptions{reason: "its command has ended"})
	})
}

// ExtendClaim makes the claim on a machine last longer. With 0, it lasts for as long as its pool allows.
func (m *Model) ExtendClaim(ctx context.Context, id machine.ID, more time.Duration) error {
	return m.write(ctx, func(t *modelTx) error {
		row, claim, err := t.requireClaimed(id)
		if err != nil {
			return err
		}
		pool, err := t.requirePool(claim.Pool)
		if err != nil {
			return err
		}
		if pool.Claims == nil {
			return refuse(ErrConflict, "cannot extend the claim on machine %s: pool %q no longer has claims", id, pool.Name)
		}

		endsBefore := claim.Holder().EndsIn(pool)
		if endsBefore.Equal(pool.ExpiresAt()) {
			return refuse(ErrConflict, "cannot extend the claim on machine %s: pool %q expires at %s",
				id, pool.Name, endsBefore.UTC().Format(time.RFC3339))
		}
		claim.Length, err = pool.Claims.Extended(claim.Length, more)
		if err != nil {
			return refuse(ErrConflict, "cannot extend the claim on machine %s: %v", id, err)
		}
		if err := t.saveClaim(claim); err != nil {
			return err
		}

		row.Holder = claim.Holder()
		if err := t.logEvent(row, "claim", "extended", "by "+t.actor.name()); err != nil {
			return err
		}
		return t.saveMachine(row)
	})
}
