package state

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// NewClaim asks for one machine of a pool.
type NewClaim struct {
	Pool string

	// Name is empty for one that is made of the user's and the pool's. Length is 0 for the pool's max-time.
	Name   string
	Length time.Duration

	// ForOneCommand makes a claim that ends unless its client keeps renewing it.
	ForOneCommand bool

	// Connected reports whether a machine's agent can be reached now.
	Connected func(machine.ID) bool
}

// Claim records the caller's claim, and gives it a spare if there is one. Otherwise the claim waits, for as long
// as RenewClaim is called. A repeat with the same request id returns the first claim, if that has not ended.
func (m *Model) Claim(ctx context.Context, request RequestID, wanted NewClaim) (inventory.Claim, error) {
	if err := request.validate(); err != nil {
		return inventory.Claim{}, err
	}
	return withResult(ctx, m.write, func(t *modelTx) (inventory.Claim, error) {
		pool, err := t.requireClaimablePool(wanted.Pool)
		if err != nil {
			return inventory.Claim{}, err
		}

		claim := inventory.Claim{ID: inventory.ClaimID(text.Line(string(request))), By: t.actor.name()}
		claim.Lease = t.Now().Add(inventory.ClaimLeaseTime)
		claim, err = t.addClaim(claim, pool, wanted)
		if err != nil {
			return inventory.Claim{}, err
		}
		if err := t.handOverSpares(pool, wanted.Connected); err != nil {
			return inventory.Claim{}, err
		}

		claim, err = t.requireSameClaim(claim)
		if err == nil && !claim.IsWaiting() {
			t.actor.addAuditDetail("machine=" + string(claim.Machine))
		}
		return claim, err
	})
}

func (t *modelTx) requireClaimablePool(name string) (inventory.Pool, error) {
	if err := t.checkResumed(); err != nil {
		return inventory.Pool{}, err
	}
	pool, err := t.findPool(name)
	if err != nil {
		return inventory.Pool{}, err
	}
	if pool != nil && pool.Claims != nil {
		return t.requireUnexpiredPool(name)
	}

	// A member is not told which other pools there are.
	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return inventory.Pool{}, err
	}
	var claimable []string
	for _, other := range pools {
		if other.Claims != nil {
			claimable = append(claimable, other.Name)
		}
	}
	advice := "a pool needs the key claims for that"
	if len(claimable) > 0 {
		advice = text.Suggest(name, claimable)
	}
	return inventory.Pool{}, refuse(errors.NotFound, "model %q has no pool %q whose machines can be claimed; %s", t.Name, name, advice)
}

// addClaim completes and records a claim that has only its user, its lease, and perhaps its id.
func (t *modelTx) addClaim(claim inventory.Claim, pool inventory.Pool, wanted NewClaim) (inventory.Claim, error) {
	others, err := t.claimsWhere(`claimed_by = $2`, claim.By)
	if err != nil {
		return inventory.Claim{}, err
	}
	if repeated := slices.IndexFunc(others, func(other inventory.Claim) bool { return other.ID == claim.ID }); repeated >= 0 {
		return others[repeated], nil
	}
	if claim.ID == "" {
		claim.ID = inventory.ClaimID(rand.Text())
	}

	claim.Name, err = chooseClaimName(claim.By, wanted, others)
	if err != nil {
		return inventory.Claim{}, err
	}
	if err := t.checkQuota(claim.By, pool, others); err != nil {
		return inventory.Claim{}, err
	}
	claim.Length, err = pool.Claims.LengthOf(wanted.Length)
	if err != nil {
		return inventory.Claim{}, invalid(err)
	}

	claim.Pool = pool.Name
	claim.Began = t.Now()
	claim.ForOneCommand = wanted.ForOneCommand
	return claim, t.saveClaim(claim)
}

func chooseClaimName(user string, wanted NewClaim, others []inventory.Claim) (string, error) {
	var taken []string
	for _, other := range others {
		taken = append(taken, other.Name)
	}
	if wanted.ForOneCommand {
		return inventory.DefaultClaimName(user, "run", taken), nil
	}
	if wanted.Name == "" {
		return inventory.DefaultClaimName(user, wanted.Pool, taken), nil
	}

	name, err := inventory.ParseClaimName(wanted.Name)
	if err != nil {
		return "", invalid(err)
	}
	if slices.Contains(taken, name) {
		return "", refuse(errors.AlreadyExists, "%s already has a machine with the name %s; choose another with --name", user, name)
	}
	return name, nil
}

func (t *modelTx) checkQuota(user string, pool inventory.Pool, others []inventory.Claim) error {
	var names []string
	for _, other := range others {
		if other.Pool == pool.Name {
			names = append(names, other.Name)
		}
	}
	if len(names) < pool.Claims.PerUser {
		return nil
	}
	return refuse(ErrConflict, "pool %q has a quota (per-user) of %s, and %s has %s; give one up with: croft machine remove NAME -m %s",
		pool.Name, text.Count(pool.Claims.PerUser, "machine"), user, text.Join(names), t.Name)
}

// handOverSpares gives spares to the claims that wait for a pool, as the pool's own plan would a moment later.
func (t *modelTx) handOverSpares(pool inventory.Pool, connected func(machine.ID) bool) error {
	snapshot, err := t.snapshotOfPool(pool)
	if err != nil {
		return err
	}
	for _, handover := range snapshot.Handovers(connected) {
		if err := t.handOver(handover, pool); err != nil {
			return err
		}
	}
	return nil
}
