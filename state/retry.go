package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// RetryMachines has machines try again at once, with a fresh count of retries.
// An instance that a machine has is destroyed first, unless it is only off: then
// it is booted. With no ids it retries all that have failed, and ends the pools' back-off.
// It returns the ids of the machines that it retried.
func (m *Model) RetryMachines(ctx context.Context, ids []machine.ID) ([]machine.ID, error) {
	return returning(ctx, m.write, func(t *modelTx) ([]machine.ID, error) {
		failed, err := t.failed(ids)
		if err != nil {
			return nil, err
		}
		if len(ids) == 0 {
			if err := t.forgiveSetbacks(); err != nil {
				return nil, err
			}
		}
		var retried []machine.ID
		// Containers go first, since the retry of their host may rewrite them.
		slices.SortFunc(failed, func(a, b *record) int { return machine.Compare(b.ID, a.ID) })
		for _, r := range failed {
			if err := t.retry(r); err != nil {
				return nil, err
			}
			retried = append(retried, r.ID)
		}
		slices.Reverse(retried)
		return retried, nil
	})
}

func (t *modelTx) failed(ids []machine.ID) ([]*record, error) {
	if len(ids) == 0 {
		return t.records(`life = $2 AND owner NOT LIKE 'stack/%' AND owner <> 'enlisted' AND (instance_status IN ($3, $4) OR agent_status = $5)`,
			machine.Alive, instance.Failed, instance.Missing, machine.AgentFailed)
	}
	named, err := t.allExisting(ids)
	for _, r := range named {
		if r.Stack != "" {
			return nil, t.declaredError(r)
		}
		if r.Enlisted {
			return nil, t.enlistedError(r)
		}
		betweenTries := r.Life == machine.Alive && r.Instance.ID == "" && r.Tries.Failed > 0
		off := r.Life == machine.Alive && r.Instance.Status == instance.PoweredOff
		if !r.Failed() && !betweenTries && !off {
			return nil, refuse(ErrConflict, "machine %s has not failed: it is %s, its instance is %s and its agent is %s",
				r.ID, r.Life, r.Instance.Status, r.Agent.Status)
		}
	}
	return named, err
}

func (t *modelTx) retry(r *record) error {
	r.Tries = inventory.Tries{}
	switch {
	case r.Instance.Status == instance.PoweredOff && !r.Failed():
		r.Instance.Wake = true
	case r.Instance.ID != "":
		r.Removal.Replace, r.agentHash = true, ""
		r.setInstance(instance.Destroying, "")
		r.setAgent(machine.AgentPending, "")
	case r.Agent.Joined && r.Agent.Status != machine.AgentStarted && r.Failed():
		// Its agent came and went. That attempt is no longer worth waiting for.
		return t.startAfresh(r)
	case r.Uncertain():
		r.setInstance(instance.Allocating, "")
	default:
		r.setInstance(instance.Pending, "")
	}
	return t.save(r)
}

// startAfresh makes a live machine as it was when it was added.
func (t *modelTx) startAfresh(r *record) error {
	if err := t.retire(r); err != nil {
		return err
	}
	r.Tries, r.Removal = inventory.Tries{}, inventory.Removal{}
	r.Instance = inventory.Instance{Status: instance.Pending, Since: t.now}
	return t.save(r)
}

// restartContainers starts afresh the containers of a host that is to get another
// instance. They were inside the old one.
func (t *modelTx) restartContainers(host machine.ID) error {
	containers, err := t.containers(host)
	if err != nil {
		return err
	}
	for _, r := range containers {
		switch {
		case r.Life != machine.Alive:
			err = t.removeWhole(r, "it went with the instance of its host")
		case r.Instance.Status != instance.Pending:
			err = t.startAfresh(r)
		}
		if err != nil {
			return err
		}
	}
	cleared, err := t.changed(`DELETE FROM ledger WHERE model = $1 AND `+ownedByHost, t.UUID, host)
	if cleared {
		t.notify(ledgerTopic, "")
	}
	return err
}
