// Package peer describes the controllers that share a database, and which of them
// runs each model.
//
// It is not offered to other programs.
package peer

import (
	"cmp"
	"slices"
)

// Name is what a controller is called for as long as its home lasts.
type Name string

// Term numbers a time in which a controller holds its lease without a break. No
// number is used twice, and 0 stands for a controller that holds none.
type Term int64

// Controller is one of those that share a database.
type Controller struct {
	Name    Name
	Version string

	// Addresses are for agents and clients. Direct are for the other controllers,
	// which must not be sent on by a load balancer.
	Addresses, Direct []string

	Term Term
}

// Heartbeat shows a controller to be alive, if Beats has risen since the last look.
type Heartbeat struct {
	Name  Name
	Term  Term
	Beats int64
}

// Assignment is where a model's workers run.
type Assignment struct {
	// Holder is empty for a model that no controller runs.
	Holder Name

	// Bound is the only controller that can run the model, if its cloud has one.
	Bound Name
}

// Spread returns the holder of each model. It moves as few as it must, for no live
// controller to have a model that it could give to one with two fewer.
func Spread(models []Assignment, live []Name) []Name {
	holders, load := make([]Name, len(models)), map[Name]int{}
	if len(live) == 0 {
		return holders
	}
	for i, m := range models {
		if holder := cmp.Or(m.Bound, m.Holder); slices.Contains(live, holder) {
			holders[i] = holder
			load[holder]++
		}
	}
	idlest := func() Name { return slices.MinFunc(live, func(a, b Name) int { return load[a] - load[b] }) }
	for i, m := range models {
		if m.Bound == "" && holders[i] == "" {
			holders[i] = idlest()
			load[holders[i]]++
		}
	}
	for {
		to, moved := idlest(), -1
		for i, m := range models {
			if m.Bound == "" && load[holders[i]] > load[to]+1 && (moved < 0 || load[holders[i]] > load[holders[moved]]) {
				moved = i
			}
		}
		if moved < 0 {
			return holders
		}
		load[holders[moved]]--
		load[to]++
		holders[moved] = to
	}
}
