package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// RemoveOptions say how machines go.
type RemoveOptions struct {
	// Force waits for no agent, and keeps an instance that cannot be destroyed.
	Force bool

	// Keep leaves the instances running, and lists them as kept.
	Keep bool

	// DryRun changes nothing.
	DryRun bool

	// IfPresent passes over the machines that are gone.
	IfPresent bool

	// Shown is what a question showed, if there was one. A removal that goes beyond it is refused
	// with ErrChanged.
	Shown *Shown

	// namedByUser is set if a user named the machines. That user is told of the kept containers in
	// them, and so gives those up.
	namedByUser bool

	// byPool is set if a pool removes the machines, and no user has asked for it.
	byPool bool

	// keepsVolumes is set if the machine's claim has run out, or goes on with another machine.
	keepsVolumes bool

	// reason is for the machines' histories.
	reason string
}

// RemoveMachines begins the removal of machines and of their containers, and describes it.
func (m *Model) RemoveMachines(ctx context.Context, ids []machine.ID, options RemoveOptions) ([]Removal, error) {
	if err := checkBatchSize(len(ids)); err != nil {
		return nil, err
	}
	options.namedByUser = true
	return withResult(ctx, m.writeUnlessDryRun(options.DryRun), func(t *modelTx) ([]Removal, error) {
		if !options.IfPresent {
			return t.removeMachines(ids, options)
		}
		present, err := store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND id `+t.InJSONArray(),
			t.UUID, store.JSON(ids))
		if err != nil {
			return nil, err
		}
		return t.removeMachines(present, options)
	})
}

func (t *modelTx) removeMachines(ids []machine.ID, options RemoveOptions) ([]Removal, error) {
	if err := t.checkResumed(); err != nil {
		return nil, err
	}
	machines, err := t.machinesAndTheirContainers(ids)
	if err != nil {
		return nil, err
	}

	removals := make([]Removal, len(machines))
	for i, m := range machines {
		removals[i], err = t.markForRemoval(m, options)
		if err != nil {
			return nil, err
		}
	}
	if options.DryRun {
		return removals, nil
	}
	if err := options.Shown.check(removals); err != nil {
		return nil, err
	}

	// Containers go first, so that a host whose row is deleted at once finds them done.
	for _, m := range slices.Backward(machines) {
		if err := t.beginRemoval(m); err != nil {
			return nil, err
		}
	}
	return removals, nil
}

// machinesAndTheirContainers reads the machines that a removal covers, each once, in natural order.
func (t *modelTx) machinesAndTheirContainers(ids []machine.ID) ([]*machineRow, error) {
	if err := t.prefetchMachines(ids); err != nil {
		return nil, err
	}
	var all []*machineRow
	for _, id := range ids {
		m, err := t.requireMachine(id)
		if err != nil {
			return nil, err
		}
		if err := t.checkNotDeclared(m); err != nil {
			return nil, err
		}
		containers, err := t.containersOf(id)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
		all = append(all, containers...)
	}
	sortMachineRows(all)
	return slices.CompactFunc(all, func(a, b *machineRow) bool { return a.ID == b.ID }), nil
}

// checkNotDeclared refuses a machine that a stack declares, since only that stack may end it.
func (t *modelTx) checkNotDeclared(m *machineRow) error {
	if m.Stack == "" {
		return nil
	}
	return refuse(ErrConflict, "machine %s is declared by stack %s, and only that can replace or remove it; "+
		"see: croft stack show %[2]s -m %[3]s", m.ID, m.Stack, t.Name)
}

// markForRemoval notes in a row how the machine is to go, and describes that. It writes nothing.
func (t *modelTx) markForRemoval(m *machineRow, options RemoveOptions) (Removal, error) {
	if options.Keep {
		if err := t.checkCanKeep(m); err != nil {
			return Removal{}, err
		}
	}

	// A second removal can make the first stronger, but takes nothing back.
	userAskedBefore := m.Removal.Replace || (m.Life != machine.Alive && !m.Removal.Unasked)
	m.Removal.Unasked = options.byPool && !userAskedBefore
	m.Removal.Keep = m.Removal.Keep || options.Keep
	m.Removal.Force = m.Removal.Force || options.Force
	m.removalReason = options.reason
	m.keepsVolumes = options.keepsVolumes
	m.reviewRemovalNow()

	removal := Removal{Machine: m.ID, Pool: m.Pool, Instance: m.Instance.ID}
	waitsForJob := !m.Removal.Force && !m.WasClaimed()
	removal.Busy = m.HasJob() && waitsForJob
	if err := t.addClaimToRemoval(m, &removal); err != nil {
		return Removal{}, err
	}
	if t.keepsInstanceOf(m) {
		removal.Kept = m.Instance.ID != ""
		return removal, nil
	}
	removal.EndsWork = m.HasJob() && !waitsForJob

	kept, err := t.keptContainersOf(m)
	if err != nil {
		return Removal{}, err
	}
	if options.namedByUser {
		m.Removal.Ends = kept.all
	}
	removal.Kept = len(kept.notGivenUp(m)) > 0
	if !removal.Kept {
		removal.Ends = kept.all
	}
	return removal, nil
}

// checkCanKeep refuses to keep an instance whose destroy cannot be called back.
func (t *modelTx) checkCanKeep(m *machineRow) error {
	if m.Instance.Status == instance.Destroying {
		return refuse(ErrConflict, "cannot keep the instance of machine %s: it is already being destroyed; "+
			"if that fails, end it with: croft machine remove --force %[1]s -m %[2]s", m.ID, t.Name)
	}
	host, err := t.hostOf(m)
	if err != nil {
		return err
	}
	if host != nil && host.Instance.Status == instance.Destroying {
		return refuse(ErrConflict, "cannot keep the instance of machine %s: its host is already being destroyed", m.ID)
	}
	return nil
}

// beginRemoval makes a marked machine dying, or takes it further if nothing need be waited for.
func (t *modelTx) beginRemoval(m *machineRow) error {
	if err := t.endClaimOf(m); err != nil {
		return err
	}
	if m.Attempt.Token == "" {
		// No start was ever asked for, so there is no instance.
		return t.removeWithoutInstance(m, "")
	}
	if m.Life == machine.Dead {
		return t.markDead(m)
	}

	// A machine that was written off has been waiting since then.
	if m.Life == machine.Alive && !m.Removal.WrittenOff {
		m.Removal.Since = t.Now()
	}
	m.Life = machine.Dying
	return t.reviewRemoval(m, workStateOf(m, agentNotOverdue))
}
