package stack

import (
	"maps"
	"slices"
)

// A Graph has, for each stack, the names of the stacks that must come before it.
type Graph map[string][]string

// Cycle returns some stacks that each need the next, and that end with the first again. It returns nil if there are none.
func (g Graph) Cycle() []string {
	var path []string
	cleared := map[string]bool{}

	var visit func(name string) []string
	visit = func(name string) []string {
		if start := slices.Index(path, name); start >= 0 {
			return append(slices.Clone(path[start:]), name)
		}
		if cleared[name] {
			return nil
		}
		path = append(path, name)
		for _, needed := range g[name] {
			if cycle := visit(needed); cycle != nil {
				return cycle
			}
		}
		path = path[:len(path)-1]
		cleared[name] = true
		return nil
	}

	for _, name := range slices.Sorted(maps.Keys(g)) {
		if cycle := visit(name); cycle != nil {
			return cycle
		}
	}
	return nil
}

// Order returns the graph's stacks, each after those that it needs, and otherwise by name.
func (g Graph) Order() []string {
	var order []string
	seen := map[string]bool{}

	var visit func(name string)
	visit = func(name string) {
		needs, isInGraph := g[name]
		if seen[name] || !isInGraph {
			return
		}
		seen[name] = true
		for _, needed := range needs {
			visit(needed)
		}
		order = append(order, name)
	}

	for _, name := range slices.Sorted(maps.Keys(g)) {
		visit(name)
	}
	return order
}

// Reversed returns the graph for a destroy, in which each stack comes after those that read it.
func (g Graph) Reversed() Graph {
	reversed := Graph{}
	for name := range g {
		reversed[name] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		for _, needed := range g[name] {
			if _, isInGraph := g[needed]; isInGraph {
				reversed[needed] = append(reversed[needed], name)
			}
		}
	}
	return reversed
}
