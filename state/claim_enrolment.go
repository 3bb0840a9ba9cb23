package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
)

// This file lets an admin give a whole list of users, such as a class, their tokens and machines.

// unattendedWait is how long a claim that an admin has made for another user may wait for its machine.
const unattendedWait = 24 * time.Hour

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
