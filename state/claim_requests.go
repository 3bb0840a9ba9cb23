package state

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// unattendedWait is how long a claim that an admin has made for another user may wait for its machine.
const unattendedWait = 24 * time.Hour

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
	if len(request) > maxRequestIDLength {
		return inventory.Claim{}, refuse(errors.NotValid, "a request id has at most %d bytes", maxRequestIDLength)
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

// An Enrolment is what one user of a class has been given.
type Enrolment struct {
	Claim inventory.Claim

	// Secret is that of the user's new token. It is empty if the user already was a member.
	Secret string
}

// Enrol gives each user a member's token for the model, and a claim, or refuses them all. Users who already have
// either keep that, so a longer list can be given again. The claims need no client.
func (m *Model) Enrol(ctx context.Context, users []string, wanted NewClaim) ([]Enrolment, error) {
	if len(users) == 0 || len(users) > MaxBatch {
		return nil, refuse(errors.NotValid, "a list has from 1 to %d users", MaxBatch)
	}
	return withResult(ctx, m.write, func(t *modelTx) ([]Enrolment, error) {
		pool, err := t.requireClaimablePool(wanted.Pool)
		if err != nil {
			return nil, err
		}

		enrolments := make([]Enrolment, len(users))
		for i, user := range users {
			enrolments[i].Secret, err = t.ensureMember(user)
			if err != nil {
				return nil, err
			}
			enrolments[i].Claim, err = t.ensureClaim(user, pool, wanted)
			if err != nil {
				return nil, err
			}
		}

		if err := t.checkRoomForClaims(pool); err != nil {
			return nil, err
		}
		return enrolments, t.handOverSpares(pool, wanted.Connected)
	})
}

// ensureMember returns the secret of a new token, or "" if the user already has one that will do, or signs in.
func (t *modelTx) ensureMember(user string) (string, error) {
	token := access.Token{Name: user, Role: access.Member, Models: []string{t.Name}}
	if err := token.Validate(); err != nil {
		return "", invalid(err)
	}

	// A token would outlast the person's place at the provider.
	person, err := t.personNamedLike(user)
	if err != nil || person == user {
		return "", err
	}

	// The token of exactly this name comes first.
	existing, err := tokenColumns.First(t, `FROM tokens WHERE lower(name) = lower($1) ORDER BY name <> $1 LIMIT 1`, user)
	switch {
	case err != nil:
		return "", err
	case existing == nil:
		return t.createToken(token)
	case existing.Name != user:
		return "", refuse(errors.AlreadyExists, "the list has %s, and there is a token %s; write the name as that has it", user, existing.Name)
	case !existing.Role.Covers(access.Member) || !existing.Sees(t.Name):
		return "", refuse(errors.AlreadyExists, "token %q exists, and may not claim machines in model %q; "+
			"take it off the list, or first run: croft token revoke %[1]s", user, t.Name)
	default:
		return "", nil
	}
}

// ensureClaim returns the claim that a user has on the pool under the wanted name, and otherwise adds one.
func (t *modelTx) ensureClaim(user string, pool inventory.Pool, wanted NewClaim) (inventory.Claim, error) {
	name, err := chooseClaimName(user, wanted, nil)
	if err != nil {
		return inventory.Claim{}, err
	}
	existing, err := t.findClaim(user, name)
	if err != nil {
		return inventory.Claim{}, err
	}
	if existing != nil && existing.Pool == pool.Name {
		return *existing, nil
	}
	return t.addClaim(inventory.Claim{By: user, Lease: t.Now().Add(unattendedWait)}, pool, wanted)
}

// checkRoomForClaims refuses more claims than the pool may have machines.
func (t *modelTx) checkRoomForClaims(pool inventory.Pool) error {
	claims, err := t.claimsWhere(`pool = $2`, pool.Name)
	if err != nil {
		return err
	}
	room := pool.Count
	if pool.Scale != nil {
		room = pool.Scale.Size(scale.Load{}, t.Now()).Limits.Max
	}
	if len(claims) > room {
		return refuse(ErrConflict, "that makes %s, and pool %q has at most %s; raise that first",
			text.Count(len(claims), "claim"), pool.Name, text.Count(room, "machine"))
	}
	return nil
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
