package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// ReconcilePool shows plan a pool with its machines and containers, and carries out the answer
// in the same transaction. So no crash or race can make a pool overshoot. It returns the
// zero step if the pool is gone.
func (m *Model) ReconcilePool(ctx context.Context, name string, plan func(inventory.PoolSnapshot) inventory.PoolStep) (step inventory.PoolStep, err error) {
	var roster inventory.PoolSnapshot
	due := false
	look := func(t *modelTx) error {
		step, due = inventory.PoolStep{}, false
		found, err := t.pools(`name = $2`, name)
		if err != nil || len(found) == 0 {
			return err
		}
		if roster, err = t.roster(found[0]); err != nil {
			return err
		}
		step = plan(roster)
		due = !step.Idle(roster.Pool)
		return nil
	}
	// Most looks find nothing to do, and so should hold up no writer.
	if err := m.read(ctx, look); err != nil || !due {
		return step, err
	}
	err = m.write(ctx, func(t *modelTx) error {
		if err := look(t); err != nil || !due {
			return err
		}
		return t.take(step, roster)
	})
	return step, err
}

func (t *modelTx) roster(pool inventory.Pool) (inventory.PoolSnapshot, error) {
	members, err := t.machines(pool.Count, byPool, pool.Name)
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}
	slices.SortFunc(members, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
	unsettled, err := t.unsettled()
	if err != nil {
		return inventory.PoolSnapshot{}, err
	}
	roster := inventory.PoolSnapshot{Pool: pool, Members: members, Now: t.now, Paused: t.Paused, Config: t.Config, Abandoned: unsettled[pool.Name]}
	if slices.ContainsFunc(members, func(m inventory.Machine) bool { return m.Down() }) {
		roster.Sweeping, err = column[machine.Owner](t.tx, `SELECT owner FROM owners WHERE model = $1 AND requested > answered`, t.UUID)
	}
	return roster, err
}

func (t *modelTx) take(step inventory.PoolStep, roster inventory.PoolSnapshot) error {
	pool := roster.Pool
	if pool.FailureStreaks != step.FailureStreaks {
		pool.FailureStreaks = step.FailureStreaks
		if err := t.savePool(pool); err != nil {
			return err
		}
	}
	leaving := map[machine.ID]bool{}
	for _, d := range step.Remove {
		leaving[d.Machine] = true
		if _, err := t.removeMachines([]machine.ID{d.Machine}, RemoveOptions{unasked: true, reason: text.Line(d.Reason)}); err != nil {
			return err
		}
	}
	for _, d := range step.WriteOff {
		ended, err := t.writeOff(d)
		if err != nil {
			return err
		}
		leaving[d.Machine] = ended
	}
	for _, id := range step.Boot {
		if err := t.orderBoot(id); err != nil {
			return err
		}
	}

	r := recruiter{modelTx: t, pool: pool, runs: map[inventory.Definition]bool{}}
	r.seatAll(roster.Members, leaving)
	hosts, err := t.takeIDs(machine.CloudOwner, step.Add)
	if err != nil {
		return err
	}
	vacancies := step.AddContainers
	for _, host := range hosts {
		if err := r.recruit(host, &pool.Kind); err != nil {
			return err
		}
		lacking, _ := pool.Match(nil)
		for _, kind := range lacking {
			vacancies = append(vacancies, inventory.MissingContainer{Host: host, Kind: kind})
		}
	}
	for _, vacancy := range vacancies {
		if err := r.fill(vacancy); err != nil {
			return err
		}
	}
	return nil
}

// writeOff has a pool stop counting on a machine whose instance is missing, and reports whether
// the machine could be ended at once.
func (t *modelTx) writeOff(d inventory.PoolRemoval) (ended bool, err error) {
	r, err := t.record(d.Machine)
	if err != nil || r == nil {
		return true, err
	}
	r.why = text.Line(d.Reason)
	r.Removal = inventory.Removal{Since: t.now, Unasked: true, WrittenOff: true}
	if r.Attempt.Token == "" {
		return true, t.beginRemoval(r)
	}
	err = t.reviewRemoval(r, false)
	return r.Life == machine.Dead, err
}

// orderBoot has an instance that is off booted again, unless the same step has removed its machine.
func (t *modelTx) orderBoot(id machine.ID) error {
	r, err := t.record(id)
	if err != nil || r == nil || r.Life != machine.Alive {
		return err
	}
	r.Instance.Wake = true
	r.Instance.Booted = t.now
	if err := t.save(r); err != nil {
		return err
	}

	// Its agent boots its containers when it is back, and they need their time too.
	containers, err := t.containers(id)
	if err != nil {
		return err
	}
	for _, container := range containers {
		container.Instance.Booted = t.now
		if err := t.save(container); err != nil {
			return err
		}
	}
	return nil
}

// A recruiter adds a pool's machines, each with the lowest index that is free.
type recruiter struct {
	*modelTx
	pool                 inventory.Pool
	machines, containers seats
	runs                 map[inventory.Definition]bool
}

type seats struct {
	taken map[int]bool
	next  int
}

func (s *seats) take() int {
	for s.taken[s.next] {
		s.next++
	}
	s.next++
	return s.next - 1
}

func (r *recruiter) seatsOf(id machine.ID) *seats {
	if id.Host() == "" {
		return &r.machines
	}
	return &r.containers
}

// seatAll notes the indexes that are in use. A machine that is leaving keeps its own for
// as long as its work may go on.
func (r *recruiter) seatAll(members []inventory.Machine, leaving map[machine.ID]bool) {
	r.machines.taken, r.containers.taken = map[int]bool{}, map[int]bool{}
	for _, m := range members {
		stays := m.Life == machine.Alive && !leaving[m.ID] && !leaving[m.ID.Host()]
		mayWork := m.Life != machine.Dead && (m.Busy || m.Agent.Status == machine.AgentStarted) && !m.Run.Final
		if stays || mayWork {
			r.seatsOf(m.ID).taken[m.Place.Index] = true
		}
	}
}

func (r *recruiter) recruit(id machine.ID, kind *inventory.Kind) error {
	runs, known := r.runs[kind.Definition]
	if !known {
		row, err := r.recipeRow(r.pool.Name, kind.Definition)
		if err != nil {
			return err
		}
		runs, r.runs[kind.Definition] = row.runs, row.runs
	}
	m := inventory.Machine{ID: id, Pool: r.pool.Name, Spec: kind.Spec, Place: inventory.Membership{
		Definition: kind.Definition, Generation: r.pool.Generation, Index: r.seatsOf(id).take(), PoolSize: r.pool.Count,
	}}
	if id.Host() != "" {
		m.Place.PoolSize = r.pool.PerHost()
	}
	if runs {
		m.Run.Status = machine.RunPending
	}
	return r.insert(m)
}

func (r *recruiter) fill(v inventory.MissingContainer) error {
	ids, err := r.takeContainerIDs(v.Host, v.Kind.Type, 1)
	if err != nil {
		return err
	}
	return r.recruit(ids[0], &v.Kind.Kind)
}
