package fleet

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// LivePool is a pool that exists. It needs its recipes and its Census only if it is Redefined.
type LivePool struct {
	inventory.Pool

	// Census counts its live machines and containers, but for those that have failed.
	Census map[inventory.Definition]int
}

// DiffPools returns the pools to store, and the changes. A change with the action Remove
// names a pool to remove, which only happens with prune.
func (f Fleet) DiffPools(live []LivePool, prune bool, now time.Time) ([]inventory.Pool, []Change) {
	unnamed := make(map[string]LivePool, len(live))
	for _, pool := range live {
		unnamed[pool.Name] = pool
	}
	var store []inventory.Pool
	var changes []Change
	for _, declared := range f.Pools {
		before, exists := unnamed[declared.Name]
		delete(unnamed, declared.Name)
		after := declared.Pool
		if !declared.Counted {
			after.Count = before.Count
		}
		after.Created, after.Generation = now, before.Generation
		change := Change{Action: Add, Kind: KindPool, Name: after.Name, Details: []string{describePool(after)}}
		if exists {
			if after.Created = before.Created; !Redefined(before.Pool, after) {
				after.FailureStreaks = before.FailureStreaks
			}
			change = diffPool(before, after, now)
		}
		if len(change.Details) > 0 {
			if after.Expired(now) {
				change.Details = append(change.Details, "it has no machines, since it expires at "+after.Expires.From(after.Created).UTC().Format(time.RFC3339))
			}
			store, changes = append(store, after), append(changes, change)
		}
	}
	for _, pool := range live {
		if _, ok := unnamed[pool.Name]; ok && prune {
			changes = append(changes, Change{
				Action: Remove, Kind: KindPool, Name: pool.Name, Details: []string{describePool(pool.Pool)}, Destroys: pool.Wanted(now) > 0,
			})
		}
	}
	return store, changes
}

// Redefined reports whether the kinds of a pool's machines or containers differ.
func Redefined(before, after inventory.Pool) bool {
	return !slices.EqualFunc(before.Kinds(), after.Kinds(), func(a, b *inventory.Kind) bool { return a.Definition == b.Definition })
}

// undoes reports whether a pool still has all that a declaration asks for, and how many others.
func (live LivePool) undoes(after inventory.Pool, hosts int) (others int, whole bool) {
	left := maps.Clone(live.Census)
	if left[after.Definition] < hosts || hosts == 0 {
		return 0, false
	}
	delete(left, after.Definition)
	for _, c := range after.Containers {
		if left[c.Definition] -= c.Count * hosts; left[c.Definition] < 0 {
			return 0, false
		}
	}
	for _, n := range left {
		others += n
	}
	return others, true
}

func diffPool(live LivePool, after inventory.Pool, now time.Time) Change {
	before := live.Pool
	had, has := before.Wanted(now), after.Wanted(now)
	var d details
	d.compare("count", fmt.Sprint(before.Count), fmt.Sprint(after.Count))
	d.kind(before.Kind, after.Kind)
	options(&d, inventory.ReplacementOptions, before.ReplacementPolicy, after.ReplacementPolicy)
	d.containers(before.Containers, after.Containers)

	change := Change{Action: Update, Kind: KindPool, Name: after.Name, Destroys: has < had}
	stay, pace := min(had, has), fmt.Sprintf("(max-surge %v, max-unavailable %v)", after.MaxSurge, after.MaxUnavailable)
	others, undoes := live.undoes(after, stay)
	switch lost, gained := loses(before, after), loses(after, before); {
	case stay == 0:
	case undoes && (gained > 0 || before.Definition != after.Definition):
		change.Destroys = change.Destroys || others > 0
		d.addf("so it undoes a roll: the earlier machines stay, and any that were made since go")
	case before.Definition != after.Definition:
		change.Replaces = true
		d.addf("so it replaces %s %s", text.Count(stay, "machine"), pace)
	case lost > 0 && gained > 0:
		change.Replaces = true
		d.addf("so it replaces %s on each of %s %s", text.Count(lost, "container"), text.Count(stay, "machine"), pace)
	case lost > 0:
		change.Destroys = true
		d.addf("so it removes %s from each of %s", text.Count(lost, "container"), text.Count(stay, "machine"))
	}
	if stay > 0 && after.MaxAge < before.MaxAge && after.MaxAge < now.Sub(before.Created) {
		change.Replaces = true
		d.addf("so it replaces any machine that is older than that now")
	}
	if has < had {
		d.addf("so it removes %s", text.Count(had-has, "machine"))
	}
	change.Details, change.Destroys = d.lines, change.Destroys || change.Replaces
	return change
}

// loses counts the containers of a that b has none like.
func loses(a, b inventory.Pool) (lost int) {
	balance := map[string]int{}
	for _, c := range a.Containers {
		balance[string(c.Type)+" "+string(c.Definition)] += c.Count
	}
	for _, c := range b.Containers {
		balance[string(c.Type)+" "+string(c.Definition)] -= c.Count
	}
	for _, n := range balance {
		lost += max(0, n)
	}
	return lost
}

// details gathers the lines of a change.
type details struct {
	prefix string
	lines  []string
}

func (d *details) addf(format string, args ...any) {
	d.lines = append(d.lines, d.prefix+fmt.Sprintf(format, args...))
}

// compare shows a value that has changed: whole if it is short, and otherwise by its lines.
func (d *details) compare(name, before, after string) {
	const short, mostLines = 60, 12
	if before == after {
		return
	}
	if len(before) <= short && len(after) <= short && !strings.Contains(before+after, "\n") {
		d.addf("%s: %s", name, arrow(before, after))
		return
	}
	d.addf("%s:", name)
	was, is := slices.Collect(strings.SplitSeq(before, "\n")), slices.Collect(strings.SplitSeq(after, "\n"))
	for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	for i, lines := range [][]string{was, is} {
		for _, line := range lines[:min(len(lines), mostLines)] {
			d.lines = append(d.lines, "  "+"-+"[i:i+1]+" "+line)
		}
		if len(lines) > mostLines {
			d.lines = append(d.lines, fmt.Sprintf("    and %d more", len(lines)-mostLines))
		}
	}
}

func options[T comparable](d *details, table option.Table[T], before, after T) {
	if before == after {
		return
	}
	for _, o := range table {
		d.compare(o.Name, o.Field(&before).String(), o.Field(&after).String())
	}
}

func (d *details) kind(before, after inventory.Kind) {
	if before.Definition != after.Definition {
		was, is := before.Recipe, after.Recipe
		d.compare("constraints", before.Constraints.String(), after.Constraints.String())
		d.compare("base", before.Base, after.Base)
		d.compare("settings", before.Settings.String(), after.Settings.String())
		members(d, "files", byPath(was.Files), byPath(is.Files), func(a, b work.File) bool { return a.Mode == b.Mode && bytes.Equal(a.Content, b.Content) })
		d.compare("setup", string(was.Setup), string(is.Setup))
		d.compare("run", string(was.Run), string(is.Run))
		d.compare("user", was.User, is.User)
		members(d, "env", was.Env, is.Env, func(a, b string) bool { return a == b })
		d.compare("credentials", strings.Join(was.Credentials, ", "), strings.Join(is.Credentials, ", "))
		d.compare("setup-credentials", strings.Join(was.SetupCredentials, ", "), strings.Join(is.SetupCredentials, ", "))
	}
	options(d, work.TermOptions, before.RunPolicy, after.RunPolicy)
}

func byPath(files []work.File) map[string]work.File {
	found := make(map[string]work.File, len(files))
	for _, f := range files {
		found[f.Path] = f
	}
	return found
}

// members names those of a map that differ, and shows no value.
func members[V any](d *details, name string, before, after map[string]V, same func(a, b V) bool) {
	both := map[string]V{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	var changed []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		was, had := before[key]
		switch is, has := after[key]; {
		case !had:
			changed = append(changed, key+" is new")
		case !has:
			changed = append(changed, key+" is gone")
		case !same(was, is):
			changed = append(changed, key+" has changed")
		}
	}
	if len(changed) > 0 {
		d.addf("%s: %s", name, text.Join(changed))
	}
}

func (d *details) containers(before, after []inventory.Containers) {
	// An item that has only moved is no change.
	moved := func(to []inventory.Containers) func(inventory.Containers) bool {
		return func(a inventory.Containers) bool {
			return slices.ContainsFunc(to, func(b inventory.Containers) bool {
				return a.Definition == b.Definition && a.Type == b.Type && a.Count == b.Count && a.RunPolicy == b.RunPolicy
			})
		}
	}
	if len(before) != len(after) {
		was, is := slices.DeleteFunc(slices.Clone(before), moved(after)), slices.DeleteFunc(slices.Clone(after), moved(before))
		if len(was)-len(is) == len(before)-len(after) {
			before, after = was, is
		}
	}
	for i := range max(len(before), len(after)) {
		d.prefix = "containers "
		switch {
		case i >= len(before):
			d.addf("added: %s", describeContainers(after[i]))
		case i >= len(after):
			d.addf("dropped: %s", describeContainers(before[i]))
		default:
			d.compare("count", fmt.Sprint(before[i].Count), fmt.Sprint(after[i].Count))
			d.compare("type", string(before[i].Type), string(after[i].Type))
			d.kind(before[i].Kind, after[i].Kind)
		}
	}
	d.prefix = ""
}

func describePool(p inventory.Pool) string {
	var parts []string
	for _, c := range p.Containers {
		parts = append(parts, describeContainers(c))
	}
	if len(parts) > 0 {
		return fmt.Sprintf("%s, each with %s", text.Count(p.Count, "machine"), strings.Join(parts, " and "))
	}
	return text.Count(p.Count, "machine")
}

func describeContainers(c inventory.Containers) string {
	kind := string(c.Type) + " " + c.Constraints.String() + " " + c.Settings.String()
	if c.Base != "" {
		kind += " base=" + c.Base
	}
	if first, _, _ := strings.Cut(string(c.Recipe.Run), "\n"); first != "" {
		kind += " run: " + text.Line(first)
	}
	if kind = strings.Join(strings.Fields(kind), " "); kind != "" {
		kind = " (" + kind + ")"
	}
	return text.Count(c.Count, "container") + kind
}
