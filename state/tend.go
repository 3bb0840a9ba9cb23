package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// TendPool shows plan a pool with its machines and containers, and carries out the answer
// in the same transaction. So no crash or race can make a pool overshoot. It returns the
// zero step if the pool is gone.
func (m *Model) TendPool(ctx context.Context, name string, plan func(inventory.Roster) inventory.Step) (step inventory.Step, err error) {
	var roster inventory.Roster
	due := false
	look := func(t *modelTx) error {
		step, due = inventory.Step{}, false
		found, err := t.pools(`name = $2`, name)
		if err != nil || len(found) == 0 {
			return err
		}
		roster = inventory.Roster{Pool: found[0], Paused: t.Paused, Now: t.now}
		if roster.Members, err = t.machines(roster.Pool.Count, byPool, name); err != nil {
			return err
		}
		slices.SortFunc(roster.Members, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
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

func (t *modelTx) take(step inventory.Step, roster inventory.Roster) error {
	pool := roster.Pool
	if pool.Setbacks != step.Setbacks {
		pool.Setbacks = step.Setbacks
		if err := t.savePool(pool); err != nil {
			return err
		}
	}
	for _, d := range step.Remove {
		if _, err := t.removeMachines([]machine.ID{d.Machine}, RemoveOptions{reason: text.Line(d.Reason)}); err != nil {
			return err
		}
	}
	r := recruiter{modelTx: t, pool: pool, runs: map[inventory.Definition]bool{}}
	r.seatAll(roster.Members, step.Remove)
	vacancies := step.AddContainers
	hosts, err := t.takeIDs(machine.CloudOwner, step.Add)
	for i := 0; i < len(hosts) && err == nil; i++ {
		err = r.recruit(hosts[i], &pool.Kind)
		lacking, _ := pool.Match(nil)
		for _, kind := range lacking {
			vacancies = append(vacancies, inventory.Vacancy{Host: hosts[i], Kind: kind})
		}
	}
	for i := 0; i < len(vacancies) && err == nil; i++ {
		err = r.fill(vacancies[i])
	}
	return err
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
func (r *recruiter) seatAll(members []inventory.Machine, dismissed []inventory.Dismissal) {
	leaving := map[machine.ID]bool{}
	for _, d := range dismissed {
		leaving[d.Machine] = true
	}
	r.machines.taken, r.containers.taken = map[int]bool{}, map[int]bool{}
	for _, m := range members {
		stays := m.Life == machine.Alive && !leaving[m.ID] && !leaving[m.ID.Host()]
		if stays || (m.Life != machine.Dead && m.Agent.Status == machine.AgentStarted && !m.Run.Final) {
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
	m := inventory.Machine{ID: id, Pool: r.pool.Name, Spec: kind.Spec, Place: inventory.Place{
		Definition: kind.Definition, Generation: r.pool.Generation, Index: r.seatsOf(id).take(),
	}}
	if runs {
		m.Run.Status = machine.RunPending
	}
	return r.insert(m)
}

func (r *recruiter) fill(v inventory.Vacancy) error {
	ids, err := r.takeContainerIDs(v.Host, v.Kind.Type, 1)
	if err != nil {
		return err
	}
	return r.recruit(ids[0], &v.Kind.Kind)
}
