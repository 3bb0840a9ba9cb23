package inventory

import (
	"slices"

	"github.com/croftworks/croft/core/machine"
)

// Containers is a number of alike containers that a pool wants on each of its machines.
type Containers struct {
	Count int

	// Type is empty for the model's default type.
	Type machine.ContainerType
	Kind
}

// Fits reports whether a container is of this kind. A kind that names no type fits a container of
// any type, so that a change of the model's default type replaces none.
func (c Containers) Fits(container *Machine) bool {
	typeFits := c.Type == "" || c.Type == container.ID.Owner().ContainerType()
	return typeFits && container.Membership.Definition == c.Definition
}

// PerHost returns how many containers the pool wants on each of its machines.
func (p Pool) PerHost() int {
	total := 0
	for _, c := range p.Containers {
		total += c.Count
	}
	return total
}

// IsUnwantedKind reports whether a container is outdated: it is of no kind that the pool wants now.
func (p Pool) IsUnwantedKind(container *Machine) bool {
	return !slices.ContainsFunc(p.Containers, func(c Containers) bool {
		return c.Count > 0 && c.Fits(container)
	})
}

// Match compares the containers that the pool has on one host with the containers that it wants
// there. Lacking has one element for each container to add, and unmatched has the containers that
// the pool has no use for. Of containers that are alike, the first in the list are matched.
func (p Pool) Match(have []*Machine) (lacking []*Containers, unmatched []*Machine) {
	unmatched = slices.Clone(have)
	for _, kind := range p.containersInMatchingOrder() {
		for range kind.Count {
			found := slices.IndexFunc(unmatched, kind.Fits)
			if found < 0 {
				lacking = append(lacking, kind)
				continue
			}
			unmatched = slices.Delete(unmatched, found, found+1)
		}
	}
	return lacking, unmatched
}

// containersInMatchingOrder puts the kinds that name a type first. The other kinds fit any type,
// and so could take a container that a kind with a type needs.
func (p Pool) containersInMatchingOrder() []*Containers {
	var typed, untyped []*Containers
	for i := range p.Containers {
		kind := &p.Containers[i]
		if kind.Type != "" {
			typed = append(typed, kind)
		} else {
			untyped = append(untyped, kind)
		}
	}
	return append(typed, untyped...)
}
