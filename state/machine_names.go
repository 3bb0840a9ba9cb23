package state

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// Every call that names a machine passes through this file, which is how a member is kept to its own. A machine
// never changes hands, so what is found here still holds in the transaction that acts on it.

// ResolveMachines returns the id of each machine that a user has named, by its id or by a name. A machine that is
// named by its id need not exist. To a member, the machines of others are as if they had never existed.
func (m *Model) ResolveMachines(ctx context.Context, typed ...string) ([]machine.ID, error) {
	if len(typed) == 0 {
		return nil, nil // To some calls that means all machines, and the others refuse it.
	}
	if err := checkBatchSize(len(typed)); err != nil {
		return nil, err
	}
	return withResult(ctx, m.read, func(t *modelTx) ([]machine.ID, error) {
		ids := make([]machine.ID, len(typed))
		for i, reference := range typed {
			var err error
			ids[i], err = t.resolveMachine(reference)
			if err != nil {
				return nil, err
			}
		}
		return ids, nil
	})
}

func (t *modelTx) resolveMachine(typed string) (machine.ID, error) {
	if machine.IsName(typed) {
		return t.machineNamed(strings.ToLower(typed))
	}
	id, err := machine.ParseID(typed)
	if err != nil {
		return "", invalid(err)
	}

	isVisible, err := t.actorMaySee(id)
	if err != nil {
		return "", err
	}
	if !isVisible {
		return "", t.machineNotFound(id)
	}
	return id, nil
}

// actorMaySee is for a machine that exists or has been removed.
func (t *modelTx) actorMaySee(id machine.ID) (bool, error) {
	const nobody = ""
	if t.actor.maySee(nobody) {
		return true, nil
	}
	if id.Host() != "" {
		id = id.Host()
	}

	m, err := t.findMachine(id)
	if err != nil {
		return false, err
	}
	if m != nil {
		return t.actor.maySee(m.Holder.By), nil
	}
	claimedBy, err := store.Value[string](t, `SELECT claimed_by FROM removed WHERE model = $1 AND machine = $2`, t.UUID, id)
	return t.actor.maySee(claimedBy), err
}

// machineNamed looks at the caller's own claims first, and at those of others last. So no user can choose a name
// that draws another's command to the wrong machine.
func (t *modelTx) machineNamed(name string) (machine.ID, error) {
	own, err := t.findClaim(t.actor.name(), name)
	if err != nil {
		return "", err
	}
	if own != nil && own.IsWaiting() {
		return "", refuse(ErrConflict, "the claim %s still waits for a machine of pool %s", name, own.Pool)
	}
	if own != nil {
		return own.Machine, nil
	}

	for _, find := range []func(string) ([]machine.ID, error){t.machinesWithName, t.machinesClaimedAs, t.removedMachinesWithName} {
		found, err := find(name)
		if err != nil {
			return "", err
		}
		visible, err := t.visibleAmong(found)
		if err != nil {
			return "", err
		}
		if len(visible) == 1 {
			return visible[0], nil
		}
		if len(visible) > 1 {
			return "", refuse(errors.NotValid, "the machines %s all have the name %s; name one by its id", text.JoinAll(visible), name)
		}
	}
	return "", t.machineNotFound(machine.ID(name))
}

func (t *modelTx) visibleAmong(ids []machine.ID) ([]machine.ID, error) {
	var visible []machine.ID
	for _, id := range ids {
		isVisible, err := t.actorMaySee(id)
		if err != nil {
			return nil, err
		}
		if isVisible {
			visible = append(visible, id)
		}
	}
	return visible, nil
}

func (t *modelTx) machinesWithName(name string) ([]machine.ID, error) {
	var found []machine.ID
	keepExact := func(m *machineRow) {
		if m.Name == name {
			found = append(found, m.ID)
		}
	}
	err := t.scanMachines(keepExact, `detail LIKE $2`, `%"name":"`+name+`"%`)
	return found, err
}

func (t *modelTx) machinesClaimedAs(name string) ([]machine.ID, error) {
	return store.Values[machine.ID](t, `SELECT machine FROM claims WHERE model = $1 AND name = $2 AND machine <> '' ORDER BY machine`,
		t.UUID, name)
}

func (t *modelTx) removedMachinesWithName(name string) ([]machine.ID, error) {
	return store.Values[machine.ID](t, `SELECT machine FROM removed WHERE model = $1 AND name = $2 ORDER BY number DESC LIMIT 1`,
		t.UUID, name)
}

// claimHolderOf returns the user who has claimed a machine or its host, or the zero value.
func (t *modelTx) claimHolderOf(m *machineRow) (inventory.Holder, error) {
	host, err := t.hostOf(m)
	if err != nil || host == nil {
		return m.Holder, err
	}
	return host.Holder, nil
}
