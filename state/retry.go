package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// RetryOptions say how machines are retried.
type RetryOptions struct {
	// DryRun changes nothing.
	DryRun bool

	// Shown is what a question showed, if there was one. A retry that destroys more is refused
	// with ErrChanged.
	Shown *Shown
}

// Retried is the outcome of a retry.
type Retried struct {
	Machines []machine.ID

	// Destroys has those of the machines that lose an instance. Its id is empty if the cloud has never named it.
	Destroys []Removal
}

// RetryMachines has machines try again at once, with a fresh count of retries.
// An instance that a machine has is destroyed first, unless it is only off: then
// it is booted. With no ids it retries all that have failed, and ends the pools' back-off.
func (m *Model) RetryMachines(ctx context.Context, ids []machine.ID, options RetryOptions) (Retried, error) {
	run := m.write
	if options.DryRun {
		run = m.read
	}
	return returning(ctx, run, func(t *modelTx) (Retried, error) {
		if err := t.checkResumed(); err != nil {
			return Retried{}, err
		}
		failed, err := t.failed(ids)
		if err != nil {
			return Retried{}, err
		}
		slices.SortFunc(failed, func(a, b *record) int { return machine.Compare(a.ID, b.ID) })
		retried, err := t.describeRetry(failed, len(ids) > 0)
		if err != nil || options.DryRun {
			return retried, err
		}
		if err := options.Shown.check(retried.Destroys); err != nil {
			return Retried{}, err
		}

		if len(ids) == 0 {
			if err := t.forgiveSetbacks(); err != nil {
				return Retried{}, err
			}
		}
		// Containers go first, since the retry of their host may rewrite them.
		for _, r := range slices.Backward(failed) {
			if err := t.retry(r); err != nil {
				return Retried{}, err
			}
		}
		return retried, nil
	})
}

// describeRetry says what a retry of the machines would destroy. Named is set if the user named them.
func (t *modelTx) describeRetry(failed []*record, named bool) (Retried, error) {
	var retried Retried
	for _, r := range failed {
		retried.Machines = append(retried.Machines, r.ID)
		if (r.Instance.ID == "" && !joinedAndLeft(r)) || onlyOff(r) {
			continue
		}
		kept, err := t.keptInside(r)
		if err != nil {
			return Retried{}, err
		}
		containers, err := t.containers(r.ID)
		if err != nil {
			return Retried{}, err
		}
		busy := r.Busy || slices.ContainsFunc(containers, func(c *record) bool { return c.Busy })
		unlisted := r.Instance.Status == instance.Missing || r.Instance.ID == ""
		if named && unlisted && !busy && len(kept.all) == 0 {
			// A list can be wrong, but a user who names such a machine has given up its instance.
			continue
		}
		retried.Destroys = append(retried.Destroys, Removal{Machine: r.ID, Pool: r.Pool, Instance: r.Instance.ID, EndsWork: busy, Ends: kept.all})
	}
	return retried, nil
}

func onlyOff(r *record) bool {
	return r.Instance.Status == instance.PoweredOff && !r.Failed()
}

// joinedAndLeft reports whether a machine has failed, and its agent came and went.
func joinedAndLeft(r *record) bool {
	return r.Agent.Joined && r.Agent.Status != machine.AgentStarted && r.Failed()
}

func (t *modelTx) failed(ids []machine.ID) ([]*record, error) {
	if len(ids) == 0 {
		all, err := t.records(`life = $2 AND owner NOT LIKE 'stack/%' AND owner <> 'enlisted'
			AND (instance_status IN ($3, $4) OR agent_status = $5)`,
			machine.Alive, instance.Failed, instance.Missing, machine.AgentFailed)
		return slices.DeleteFunc(all, func(r *record) bool { return r.Removal.WrittenOff }), err
	}
	named, err := t.allExisting(ids)
	for _, r := range named {
		if r.Stack != "" {
			return nil, t.declaredError(r)
		}
		if r.Enlisted {
			return nil, t.enlistedError(r)
		}
		if r.Removal.WrittenOff {
			return nil, refuse(ErrConflict, "pool %s has already replaced machine %s; end it with: croft machine remove --force %[2]s -m %[3]s",
				r.Pool, r.ID, t.Name)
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
	case onlyOff(r):
		r.Instance.Wake = true
		r.Instance.WakeAsked = true
	case r.Instance.ID != "":
		r.Removal.Replace, r.agentHash = true, ""
		r.setInstance(instance.Destroying, "")
		r.setAgent(machine.AgentPending, "")
	case joinedAndLeft(r):
		// That attempt is no longer worth waiting for. A sweep destroys its instance, if a list ever shows it.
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
