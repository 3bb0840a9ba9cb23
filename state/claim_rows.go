package state

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

// A claim's row exists from a user's request until the claim's end. Its machine's row has a copy of its holder.

var claimColumns = store.NewMapping(func(claim *inventory.Claim) []store.Binding {
	return []store.Binding{
		store.Bind("claimed_by", &claim.By),
		store.Bind("name", &claim.Name),
		store.Bind("id", store.Text(&claim.ID)),
		store.Bind("pool", &claim.Pool),
		store.Bind("machine", store.Text(&claim.Machine)),
		store.Bind("began", store.Time(&claim.Began)),
		store.Bind("length", (*int64)(&claim.Length)),
		store.Bind("lease", store.Time(&claim.Lease)),
		store.Bind("one_command", &claim.ForOneCommand),
	}
})

// claimsWhere returns the model's claims that meet a condition, the oldest first. Its arguments begin at $2.
func (t *modelTx) claimsWhere(condition string, args ...any) ([]inventory.Claim, error) {
	claims, err := claimColumns.All(t, `FROM claims WHERE model = $1 AND `+condition, t.afterModel(args)...)
	slices.SortFunc(claims, func(a, b inventory.Claim) int {
		return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.By, b.By), cmp.Compare(a.Name, b.Name))
	})
	return claims, err
}

// findClaim returns nil if the user has no claim of that name.
func (t *modelTx) findClaim(user, name string) (*inventory.Claim, error) {
	return claimColumns.First(t, `FROM claims WHERE model = $1 AND claimed_by = $2 AND name = $3`, t.UUID, user, name)
}

// findSameClaim reads a claim again. It returns nil if that has ended, even if another has its name by now.
func (t *modelTx) findSameClaim(claim inventory.Claim) (*inventory.Claim, error) {
	found, err := t.findClaim(claim.By, claim.Name)
	if err != nil || found == nil || found.ID != claim.ID {
		return nil, err
	}
	return found, nil
}

// claimOn returns the claim that holds a machine, or nil.
func (t *modelTx) claimOn(m *machineRow) (*inventory.Claim, error) {
	if !m.WasClaimed() {
		return nil, nil
	}
	claim, err := t.findClaim(m.Holder.By, m.Holder.Name)
	if err != nil || claim == nil || claim.Machine != m.ID {
		return nil, err
	}
	return claim, nil
}

func (t *modelTx) saveClaim(claim inventory.Claim) error {
	t.notifyClaimChanged(claim)
	return t.Exec(`INSERT INTO claims (model, `+claimColumns.Names()+`) VALUES ($1, `+claimColumns.Parameters(2)+`)
		ON CONFLICT (model, claimed_by, name) DO UPDATE SET `+claimColumns.Assignment(2), claimColumns.Arguments(&claim, t.UUID)...)
}

func (t *modelTx) deleteClaim(claim inventory.Claim) error {
	t.notifyClaimChanged(claim)
	return t.Exec(`DELETE FROM claims WHERE model = $1 AND claimed_by = $2 AND name = $3`, t.UUID, claim.By, claim.Name)
}

func (t *modelTx) notifyClaimChanged(claim inventory.Claim) {
	t.notifyModel(poolsTopic, claim.Pool)
	t.Notify(scopedTopicOf(t.UUID, claimsTopic, claim.By))
}

// withdrawWaitingClaims ends the claims that wait for a pool which is being removed.
func (t *modelTx) withdrawWaitingClaims(pool string) error {
	waiting, err := t.claimsWhere(`pool = $2 AND machine = ''`, pool)
	if err != nil {
		return err
	}
	for _, claim := range waiting {
		if err := t.deleteClaim(claim); err != nil {
			return err
		}
	}
	return nil
}

// withdrawClaimsOf ends the claims, in every model, with which a user whose token is gone still waits.
func (t *tx) withdrawClaimsOf(user string) error {
	type place struct {
		model model.UUID
		pool  string
	}
	targets := func(p *place) []any { return []any{&p.model, &p.pool} }
	places, err := store.Rows(t, targets, `DELETE FROM claims WHERE claimed_by = $1 AND machine = '' RETURNING model, pool`, user)
	if err != nil {
		return err
	}
	for _, p := range places {
		t.Notify(topicOf(p.model, poolsTopic), p.pool)
		t.Notify(scopedTopicOf(p.model, claimsTopic, user))
	}
	return nil
}

func (t *modelTx) requireSameClaim(claim inventory.Claim) (inventory.Claim, error) {
	found, err := t.findSameClaim(claim)
	if err != nil {
		return inventory.Claim{}, err
	}
	if found == nil {
		return inventory.Claim{}, refuse(ErrConflict, "the claim %s has ended, or pool %q gives out no more machines", claim.Name, claim.Pool)
	}
	return *found, nil
}

// requireClaimed returns a machine with its claim, which must be one that its user may change.
func (t *modelTx) requireClaimed(id machine.ID) (*machineRow, inventory.Claim, error) {
	m, err := t.requireMachine(id)
	if err != nil {
		return nil, inventory.Claim{}, err
	}
	claim, err := t.claimOn(m)
	if err != nil {
		return nil, inventory.Claim{}, err
	}
	if claim == nil {
		return nil, inventory.Claim{}, refuse(ErrConflict, "no claim holds machine %s", id)
	}
	if claim.ForOneCommand {
		return nil, inventory.Claim{}, refuse(ErrConflict, "machine %s is claimed for one command, and ends with it", id)
	}
	return m, *claim, nil
}
