package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// Action is what a change does.
type Action string

// The actions of a change.
const (
	Add    Action = "add"
	Update Action = "change"
	Remove Action = "remove"
)

// Kind is what a change is made to.
type Kind string

// The kinds of thing that a fleet file changes.
const (
	KindCloud  Kind = "cloud"
	KindModel  Kind = "model"
	KindConfig Kind = "config"
	KindPool   Kind = "pool"
)

// Change is one difference between a fleet file and what exists.
type Change struct {
	Action Action
	Kind   Kind
	Name   string

	// Detail says for a person what differs.
	Detail string

	// Replaces is set if machines or containers are replaced, and Destroys if
	// any go, replaced or not.
	Replaces bool
	Destroys bool
}

// DiffConfig returns a model's values after the file is applied. Applied are the
// keys that the previous file set; those that this one drops are reset.
func (f Fleet) DiffConfig(live config.Values, applied []config.Key) (config.Values, []Change) {
	next := config.Values{}
	maps.Copy(next, live)
	for _, key := range applied {
		delete(next, key)
	}
	maps.Copy(next, f.Config)

	var changes []Change
	for _, key := range config.Keys() {
		if before, after := live.Get(key), next.Get(key); before != after {
			action := Update
			if _, ok := next[key]; !ok {
				action = Remove
			}
			changes = append(changes, Change{Action: action, Kind: KindConfig, Name: string(key), Detail: arrow(before, after)})
		}
	}
	return next, changes
}

// DiffPools returns the pools to store, and the changes. A change with the
// action Remove names a pool to remove, which only happens with prune.
func (f Fleet) DiffPools(live []model.Pool, prune bool) ([]model.Pool, []Change) {
	unnamed := make(map[string]model.Pool, len(live))
	for _, pool := range live {
		unnamed[pool.Name] = pool
	}
	var store []model.Pool
	var changes []Change
	for _, declared := range f.Pools {
		before, exists := unnamed[declared.Name]
		delete(unnamed, declared.Name)
		after := declared.Pool
		if !declared.Counted {
			after.Count = before.Count
		}
		change := Change{Action: Add, Kind: KindPool, Name: after.Name, Detail: describePool(after)}
		if exists {
			change = diffPool(before, after)
		}
		if change.Detail != "" {
			store, changes = append(store, after), append(changes, change)
		}
	}
	for _, pool := range live {
		if _, ok := unnamed[pool.Name]; ok && prune {
			changes = append(changes, Change{
				Action: Remove, Kind: KindPool, Name: pool.Name, Detail: describePool(pool), Destroys: pool.Count > 0,
			})
		}
	}
	return store, changes
}

func diffPool(before, after model.Pool) Change {
	change := Change{Action: Update, Kind: KindPool, Name: after.Name, Destroys: after.Count < before.Count}
	var details []string
	if before.Count != after.Count {
		details = append(details, fmt.Sprintf("count %d -> %d", before.Count, after.Count))
	}
	if was, is := before.Constraints.String(), after.Constraints.String(); was != is {
		details = append(details, "constraints of new machines "+arrow(was, is))
	}
	if before.Base != after.Base {
		details = append(details, "base of new machines "+arrow(before.Base, after.Base))
	}
	if was, is := before.Settings.String(), after.Settings.String(); was != is {
		details = append(details, "settings of new machines "+arrow(was, is))
	}
	if was, is := describeContainers(before), describeContainers(after); was != is {
		details = append(details, "containers "+arrow(was, is))
		if loses(before, after) && before.Count > 0 {
			change.Destroys, change.Replaces = true, loses(after, before)
		}
	}
	change.Detail = strings.Join(details, "; ")
	return change
}

// loses reports whether b has fewer containers of some kind than a.
func loses(a, b model.Pool) bool {
	balance := map[string]int{}
	for _, c := range a.Containers {
		balance[containerKind(c)] -= c.Count
	}
	for _, c := range b.Containers {
		balance[containerKind(c)] += c.Count
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(balance)), func(n int) bool { return n < 0 })
}

func describePool(p model.Pool) string {
	if containers := describeContainers(p); containers != "" {
		return fmt.Sprintf("%s, each with %s", text.Count(p.Count, "machine"), containers)
	}
	return text.Count(p.Count, "machine")
}

func describeContainers(p model.Pool) string {
	var parts []string
	for _, c := range p.Containers {
		part := text.Count(c.Count, "container")
		if kind := containerKind(c); kind != "" {
			part += " (" + kind + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " and ")
}

func containerKind(c model.Containers) string {
	kind := string(c.Type) + " " + c.Constraints.String() + " " + c.Settings.String()
	if c.Base != "" {
		kind += " base=" + c.Base
	}
	return strings.Join(strings.Fields(kind), " ")
}

func arrow(before, after string) string {
	return cmp.Or(before, "(none)") + " -> " + cmp.Or(after, "(none)")
}
