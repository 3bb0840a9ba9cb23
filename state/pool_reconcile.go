package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// ReconcilePool shows plan a pool with its machines and containers, and takes the step that plan
// returns in the same transaction. So no crash or race can make a pool overshoot. It returns that
// step, or the zero step if the pool is gone.
//
// Plan must be a pure function, since it may be called twice.
func (m *Model) ReconcilePool(
	ctx context.Context,
	name string,
	plan func(inventory.PoolSnapshot) inventory.PoolStep,
) (inventory.PoolStep, error) {
	// Most of the time there is nothing to do. A read finds that out without holding up any writer.
	planned, err := withResult(ctx, m.read, func(t *modelTx) (plannedStep, error) {
		return t.planPool(name, plan)
	})
	if err != nil || !planned.hasWork {
		return planned.step, err
	}

	return withResult(ctx, m.write, func(t *modelTx) (inventory.PoolStep, error) {
		planned, err := t.planPool(name, plan)
		if err != nil || !planned.hasWork {
			return planned.step, err
		}
		return planned.step, t.takePoolStep(planned.step, planned.snapshot)
	})
}

// Pool returns a pool with its machines and containers. The pool lacks its recipes.
func (m *Model) Pool(ctx context.Context, name string) (inventory.PoolSnapshot, error) {
	return withResult(ctx, m.read, func(t *modelTx) (inventory.PoolSnapshot, error) {
		pool, err := t.requirePool(name)
		if err != nil {
			return inventory.PoolSnapshot{}, err
		}
		return t.snapshotOfPool(pool)
	})
}

// A plannedStep is a pool's next step, with the snapshot that it was planned from.
type plannedStep struct {
	snapshot inventory.PoolSnapshot
	step     inventory.PoolStep
	hasWork  bool
}

func (t *modelTx) planPool(name string, plan func(inventory.PoolSnapshot) inventory.PoolStep) (plannedStep, error) {
	pool, err := t.findPool(name)
	if err != nil || pool == nil {
		return plannedStep{}, err
	}
	snapshot, err := t.snapshotOfPool(*pool)
	if err != nil {
		return plannedStep{}, err
	}
	step := plan(snapshot)
	return plannedStep{snapshot: snapshot, step: step, hasWork: !step.Idle(snapshot.Pool)}, nil
}

func (t *modelTx) snapshotOfPool(pool inventory.Pool) (inventory.PoolSnapshot, error) {
	members, err := t.machinesWhere(pool.Count, inPool, pool.Name)
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}
	slices.SortFunc(members, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
	abandoned, err := t.abandonedAttemptsByPool()
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}
	snapshot := inventory.PoolSnapshot{
		Pool:      pool,
		Members:   members,
		Now:       t.Now(),
		Paused:    t.Paused,
		Config:    t.Config,
		Abandoned: abandoned[pool.Name],
	}

	snapshot.Claims, err = t.claimsWhere(`pool = $2`, pool.Name)
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}
	snapshot.VolumesKeptUntil, err = t.firstEndOfKeptVolumes(pool.Name)
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}

	// Sweeps that are under way only matter to a pool that has to judge an agent which is down.
	anyDown := slices.ContainsFunc(members, func(member inventory.Machine) bool { return member.Down() })
	if !anyDown {
		return snapshot, nil
	}
	snapshot.Sweeping, err = store.Values[machine.Owner](t, `SELECT owner FROM owners WHERE model = $1 AND requested > answered`, t.UUID)
	return snapshot, err
}

func (t *modelTx) takePoolStep(step inventory.PoolStep, snapshot inventory.PoolSnapshot) error {
	pool := snapshot.Pool
	if step.NewCount != nil {
		pool.Count = *step.NewCount
	}
	if step.NewCount != nil || pool.FailureStreaks != step.FailureStreaks {
		pool.FailureStreaks = step.FailureStreaks
		if err := t.savePoolProgress(pool); err != nil {
			return err
		}
	}

	if err := t.takeStepForClaims(step, pool); err != nil {
		return err
	}

	// leaving has the machines whose removal this step begins or ends.
	leaving := map[machine.ID]bool{}
	for _, removal := range step.Remove {
		options := RemoveOptions{byPool: true, reason: text.Line(removal.Reason)}
		if _, err := t.removeMachines([]machine.ID{removal.Machine}, options); err != nil {
			return err
		}
		leaving[removal.Machine] = true
	}
	for _, removal := range step.WriteOff {
		ended, err := t.writeOffMachine(removal)
		if err != nil {
			return err
		}
		leaving[removal.Machine] = ended
	}
	for _, id := range step.Boot {
		if err := t.orderBoot(id); err != nil {
			return err
		}
	}

	adder := newPoolMemberAdder(t, pool, snapshot.Members, leaving)
	if _, err := adder.add(step.Add, step.AddContainers); err != nil {
		return err
	}
	return t.saveVacatedIndexes(snapshot, step, adder.machineIndexes.preferred)
}

func (t *modelTx) takeStepForClaims(step inventory.PoolStep, pool inventory.Pool) error {
	for _, claim := range step.EndClaims {
		if err := t.endClaimThatRanOut(claim); err != nil {
			return err
		}
	}
	for _, handover := range step.HandOver {
		if err := t.handOver(handover, pool); err != nil {
			return err
		}
	}
	for _, id := range step.Stop {
		m, err := t.requireMachine(id)
		if err != nil {
			return err
		}
		if err := t.beginHalt(m, inventory.Power{KeepOff: true, Cause: inventory.StoppedWhenIdle}); err != nil {
			return err
		}
	}
	if step.DeleteKeptVolumes {
		return t.giveUpKeptVolumes(pool.Name)
	}
	return nil
}

// saveVacatedIndexes stores the indexes that are still to be passed on, with those that a step has freed.
func (t *modelTx) saveVacatedIndexes(snapshot inventory.PoolSnapshot, step inventory.PoolStep, unused []int) error {
	passesIndexOn := map[machine.ID]bool{}
	for _, removal := range step.Remove {
		passesIndexOn[removal.Machine] = removal.PassesIndexOn && removal.Machine.Host() == ""
	}
	for _, m := range snapshot.Members {
		if passesIndexOn[m.ID] {
			unused = append(unused, m.Membership.Index)
		}
	}

	pool := snapshot.Pool
	if slices.Equal(unused, pool.VacatedIndexes) {
		return nil
	}
	return t.Exec(`UPDATE pools SET vacated = $3 WHERE model = $1 AND name = $2`, t.UUID, pool.Name, store.JSON(unused))
}

// writeOffMachine has a pool stop counting on a machine whose instance is missing. It reports
// whether the machine could be ended at once. Otherwise the machine stays alive, and is whole again
// if its instance turns up.
func (t *modelTx) writeOffMachine(removal inventory.PoolRemoval) (bool, error) {
	m, err := t.findMachine(removal.Machine)
	if err != nil {
		return false, err
	}
	if m == nil {
		return true, nil
	}

	m.removalReason = text.Line(removal.Reason)
	m.Removal = inventory.Removal{Since: t.Now(), Unasked: true, WrittenOff: true}
	if m.Attempt.Token == "" {
		return true, t.beginRemoval(m)
	}
	if err := t.reviewRemoval(m, workStateOf(m, agentNotOverdue)); err != nil {
		return false, err
	}
	return m.Life == machine.Dead, nil
}

// orderBoot has an instance that is off booted again, unless the same step has removed its machine.
func (t *modelTx) orderBoot(id machine.ID) error {
	m, err := t.findMachine(id)
	if err != nil {
		return err
	}
	if m == nil || m.Life != machine.Alive {
		return nil
	}
	m.Instance.BootWanted = true
	m.Instance.Booted = t.Now()
	if err := t.saveMachine(m); err != nil {
		return err
	}

	// The machine's agent boots its containers once it is back, and they need their time too.
	containers, err := t.containersOf(id)
	if err != nil {
		return err
	}
	for _, container := range containers {
		container.Instance.Booted = t.Now()
		if err := t.saveMachine(container); err != nil {
			return err
		}
	}
	return nil
}
