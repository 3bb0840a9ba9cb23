package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// A grade says how much a pool would miss a member. The lowest grade is removed first.
type grade int

const (
	gradeFailed     grade = iota // Its instance or its agent has failed.
	gradeNoInstance              // It has no instance yet.
	gradeBooting                 // It has an instance, and is not ready.
	gradeDown                    // Its agent is away, but it may be working still; or it is stopped.
	gradeReady                   // It is ready, but its run has not begun or is failing.
	gradeServing                 // It works.
	gradeTrusted                 // It has worked for min-ready.
	gradeBusy                    // It, or one of its containers, is in the middle of a job.
)

// gradeByRecord returns the grade that a member's own record shows, which is at most gradeServing.
func gradeByRecord(m *inventory.Machine) grade {
	switch {
	case m.Failed():
		return gradeFailed
	case m.Down() || m.IsStopped():
		return gradeDown
	case m.Serving():
		return gradeServing
	case m.Ready():
		return gradeReady
	case m.Instance.ID == "":
		return gradeNoInstance
	}
	return gradeBooting
}

// grade returns a member's grade, which also depends on the time and on the member's containers.
func (p *planner) grade(m *inventory.Machine) grade {
	recorded := gradeByRecord(m)
	if recorded < gradeReady {
		return recorded
	}

	if m.HasJob() || slices.ContainsFunc(p.aliveByHost[m.ID], (*inventory.Machine).HasJob) {
		return gradeBusy
	}
	if p.checkTrusted(m) {
		return gradeTrusted
	}
	return recorded
}

// grades works out each member's grade once, for a sort to look up.
func (p *planner) grades(members []*inventory.Machine) map[*inventory.Machine]grade {
	grades := make(map[*inventory.Machine]grade, len(members))
	for _, m := range members {
		grades[m] = p.grade(m)
	}
	return grades
}

// sortBestFirst puts first the members to keep longest. A higher grade comes first. Within a grade
// the zones take turns, so that they stay even wherever the list is cut. After that, the lower id
// comes first.
func (p *planner) sortBestFirst(members []*inventory.Machine) {
	grades := p.grades(members)
	slices.SortFunc(members, func(a, b *inventory.Machine) int {
		return cmp.Or(
			cmp.Compare(grades[b], grades[a]),
			machine.Compare(a.ID, b.ID),
		)
	})

	// A member's turn is the number of better members in its zone.
	turns := make(map[*inventory.Machine]int, len(members))
	seenInZone := map[string]int{}
	for _, m := range members {
		turns[m] = seenInZone[m.Instance.Zone]
		seenInZone[m.Instance.Zone]++
	}

	slices.SortFunc(members, func(a, b *inventory.Machine) int {
		return cmp.Or(
			cmp.Compare(grades[b], grades[a]),
			cmp.Compare(turns[a], turns[b]),
			machine.Compare(a.ID, b.ID),
		)
	})
}
