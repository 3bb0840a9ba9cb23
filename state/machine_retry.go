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

	// Destroys has those of the machines that lose an instance. The instance's id is empty if the
	// cloud has never named it.
	Destroys []Removal
}

// RetryMachines has machines try again at once, with a fresh count of retries. An instance that a
// machine has is destroyed first, unless it is only off, in which case it is booted. With no ids
// it retries all machines that have failed, and ends the back-off of the pools.
func (m *Model) RetryMachines(ctx context.Context, ids []machine.ID, options RetryOptions) (Retried, error) {
	return withResult(ctx, m.writeUnlessDryRun(options.DryRun), func(t *modelTx) (Retried, error) {
		if err := t.checkResumed(); err != nil {
			return Retried{}, err
		}
		machines, err := t.machinesToRetry(ids)
		if err != nil {
			return Retried{}, err
		}
		sortMachineRows(machines)

		namedByUser := len(ids) > 0
		retried, err := t.describeRetry(machines, namedByUser)
		if err != nil {
			return Retried{}, err
		}
		if options.DryRun {
			return retried, nil
		}
		if err := options.Shown.check(retried.Destroys); err != nil {
			return Retried{}, err
		}

		if !namedByUser {
			if err := t.clearFailureStreaks(); err != nil {
				return Retried{}, err
			}
		}
		// Containers go first, since the retry of their host may rewrite their rows.
		for _, row := range slices.Backward(machines) {
			if err := t.retryMachine(row); err != nil {
				return Retried{}, err
			}
		}
		return retried, nil
	})
}

// machinesToRetry reads the machines that a user named or, without ids, all that have failed and
// that a provisioner can start again.
func (t *modelTx) machinesToRetry(ids []machine.ID) ([]*machineRow, error) {
	if len(ids) == 0 {
		failed, err := t.machineRowsWhere(`life = $2 AND owner NOT LIKE 'stack/%' AND owner <> 'enlisted'
			AND (instance_status IN ($3, $4) OR agent_status = $5)`,
			machine.Alive, instance.Failed, instance.Missing, machine.AgentFailed)
		if err != nil {
			return nil, err
		}
		// A claimed machine may have files that its user still wants, so it must be named.
		return slices.DeleteFunc(failed, func(m *machineRow) bool { return m.Removal.WrittenOff || m.IsClaimed() }), nil
	}

	named, err := t.requireMachines(ids)
	if err != nil {
		return nil, err
	}
	for _, m := range named {
		if err := t.checkCanRetry(m); err != nil {
			return nil, err
		}
	}
	return named, nil
}

func (t *modelTx) checkCanRetry(m *machineRow) error {
	if err := t.checkNotDeclared(m); err != nil {
		return err
	}
	if m.Enlisted {
		return refuse(ErrConflict, "machine %s was enlisted, so Croft cannot start it; "+
			"remove it, and then: croft machine add ssh:USER@%s -m %s", m.ID, m.Instance.ID, t.Name)
	}
	if m.Removal.WrittenOff {
		return refuse(ErrConflict, "pool %s has already replaced machine %s; "+
			"end it with: croft machine remove --force %[2]s -m %[3]s", m.Pool, m.ID, t.Name)
	}

	alive := m.Life == machine.Alive
	betweenTries := alive && m.Instance.ID == "" && m.Tries.Failed > 0
	off := alive && m.Instance.Status == instance.PoweredOff
	if m.Failed() || betweenTries || off {
		return nil
	}
	return refuse(ErrConflict, "machine %s has not failed: it is %s, its instance is %s and its agent is %s",
		m.ID, m.Life, m.Instance.Status, m.Agent.Status)
}

// describeRetry says which instances a retry of some machines would destroy, so that a user can be
// asked first.
func (t *modelTx) describeRetry(machines []*machineRow, namedByUser bool) (Retried, error) {
	var retried Retried
	for _, m := range machines {
		retried.Machines = append(retried.Machines, m.ID)
		hasInstance := m.Instance.ID != "" || m.agentJoinedAndLeft()
		if !hasInstance || m.isOnlyOff() {
			continue
		}

		kept, err := t.keptContainersOf(m)
		if err != nil {
			return Retried{}, err
		}
		containers, err := t.containersOf(m.ID)
		if err != nil {
			return Retried{}, err
		}
		busy := m.HasJob() || slices.ContainsFunc(containers, func(container *machineRow) bool { return container.Busy })

		// A list can be wrong, but a user who names an unlisted machine has given up its instance.
		// Such a user is asked only if work or a kept container may be lost with it.
		unlisted := m.Instance.Status == instance.Missing || m.Instance.ID == ""
		if namedByUser && unlisted && !busy && len(kept.all) == 0 && !m.IsClaimed() {
			continue
		}
		retried.Destroys = append(retried.Destroys, Removal{
			Machine:  m.ID,
			Pool:     m.Pool,
			Instance: m.Instance.ID,
			EndsWork: busy,
			Ends:     kept.all,
			Holder:   m.Holder,
		})
	}
	return retried, nil
}

func (t *modelTx) retryMachine(m *machineRow) error {
	m.Tries = inventory.Tries{}
	switch {
	case m.isOnlyOff() && m.IsStopped():
		return t.startMachine(m)
	case m.isOnlyOff():
		m.Instance.BootWanted = true
		m.Instance.BootAsked = true

	case m.Instance.ID != "":
		// The provisioner destroys the instance, and the machine is then reset.
		m.Removal.Replace = true
		m.agentHash = ""
		m.setInstanceStatus(instance.Destroying, "")
		m.setAgentStatus(machine.AgentPending, "")

	case m.agentJoinedAndLeft():
		// That attempt is no longer worth waiting for. A sweep destroys its instance, if a list
		// ever shows it.
		return t.resetMachine(m)

	case m.Uncertain():
		// The attempt keeps its token, so that an instance which it has made is still adopted.
		m.setInstanceStatus(instance.Allocating, "")

	default:
		m.setInstanceStatus(instance.Pending, "")
	}
	return t.saveMachine(m)
}

// isOnlyOff reports whether the machine's instance is off, and nothing else is wrong with it.
func (m *machineRow) isOnlyOff() bool {
	return m.Instance.Status == instance.PoweredOff && !m.Failed()
}

// agentJoinedAndLeft reports whether the machine has failed after its agent came and went. So it
// has an instance, even if the cloud has never named one.
func (m *machineRow) agentJoinedAndLeft() bool {
	return m.Agent.Joined && m.Agent.Status != machine.AgentStarted && m.Failed()
}
