package provisioner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// avoidFull is how long other machines avoid a choice that had no capacity.
const avoidFull = 3 * time.Minute

// A choice is where an attempt goes. Either part may be empty.
type choice struct {
	zone, instanceType string
}

// refusals are the choices that had no capacity for a machine, and a cause for each of
// the first few reasons that they gave.
type refusals struct {
	choices []choice
	causes  map[string]string
}

// place is 0 for a choice that has not refused, and otherwise rises in the order in which they did.
func (r *refusals) place(c choice) int {
	if r == nil {
		return 0
	}
	return slices.Index(r.choices, c) + 1
}

type groupZone struct {
	group, zone string
}

// zones spreads each distribution group over the cloud's zones.
type zones struct {
	names           []string
	known, fetching bool
	edition         int // rises when the names are outdated

	population map[groupZone]int
	fullUntil  map[choice]time.Time
}

func (z *zones) forget() {
	z.known = false
	z.edition++
}

// count moves a machine into a zone's population, or with "" out of all.
func (z *zones) count(e *entry, zone string) {
	if z.population == nil {
		z.population = map[groupZone]int{}
	}
	if old := (groupZone{e.Pool, e.counted}); e.counted != "" {
		z.population[old]--
		if z.population[old] == 0 {
			delete(z.population, old)
		}
	}
	e.counted = zone
	if zone != "" {
		z.population[groupZone{e.Pool, zone}]++
	}
}

// choices lists where a machine may go, with its instance types in their order.
func (z *zones) choices(w wishes) ([]choice, error) {
	allowed, names := w.zones, z.names
	if len(allowed) > 0 {
		names = slices.DeleteFunc(slices.Clone(names), func(zone string) bool { return !slices.Contains(allowed, zone) })
		if len(names) == 0 {
			return nil, errors.Errorf("the cloud has no zone %s; %s", text.Join(allowed), text.Suggest(allowed[0], z.names))
		}
	}
	var all []choice
	for _, instanceType := range orAny(w.instanceTypes) {
		for _, zone := range orAny(names) {
			all = append(all, choice{zone, instanceType})
		}
	}
	return all, nil
}

func orAny(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// choose returns the best choice that has not refused the machine in this try:
// one that is not known to be full, of the earliest type, in the emptiest zone.
func (z *zones) choose(e *entry, now time.Time) (choice, error) {
	all, err := z.choices(e.wants())
	if err != nil {
		return choice{}, err
	}
	rank := func(c choice) []int {
		full := 0
		if now.Before(z.fullUntil[c]) {
			full = 1
		}
		return []int{
			e.refused.place(c), full,
			slices.Index(e.wants().instanceTypes, c.instanceType), z.population[groupZone{e.Pool, c.zone}] - e.countsIn(c.zone),
		}
	}
	return slices.MinFunc(all, func(a, b choice) int { return slices.Compare(rank(a), rank(b)) }), nil
}

// countsIn is 1 for the zone of the attempt that the machine is about to give up.
func (e *entry) countsIn(zone string) int {
	if zone != "" && e.counted == zone {
		return 1
	}
	return 0
}

// refuse notes that a choice had no capacity. Once every choice has refused, it
// returns a failure that costs a retry.
func (z *zones) refuse(e *entry, c choice, failed *failure, now time.Time) *failure {
	if z.fullUntil == nil {
		z.fullUntil = map[choice]time.Time{}
	}
	z.fullUntil[c] = now.Add(avoidFull)
	if e.refused == nil {
		e.refused = &refusals{causes: map[string]string{}}
	}
	r := e.refused
	r.choices = append(r.choices, c)
	// Causes that differ only in the name of their zone are one reason.
	if reason := strings.ReplaceAll(failed.cause, c.zone, ""); len(r.causes) < 3 && r.causes[reason] == "" {
		r.causes[reason] = failed.cause
	}

	all, _ := z.choices(e.wants())
	if slices.ContainsFunc(all, func(c choice) bool { return r.place(c) == 0 }) {
		return &failure{kind: environs.Capacity, cause: noCapacity([]choice{c}, failed.cause)}
	}
	e.refused = nil
	return &failure{kind: environs.Unclassified, cause: noCapacity(all, strings.Join(slices.Sorted(maps.Values(r.causes)), "; "))}
}

func noCapacity(choices []choice, cause string) string {
	var zones, types []string
	for _, c := range choices {
		if c.zone != "" && !slices.Contains(zones, c.zone) {
			zones = append(zones, c.zone)
		}
		if c.instanceType != "" && !slices.Contains(types, c.instanceType) {
			types = append(types, c.instanceType)
		}
	}
	where := ""
	if len(types) > 0 {
		where = " for " + text.Join(types)
	}
	if len(zones) == 1 {
		where += " in zone " + zones[0]
	} else if len(zones) > 1 {
		where += " in zones " + text.Join(zones)
	}
	return fmt.Sprintf("%s%s (%s)", provision.NoCapacity, where, cause)
}

// knowZones reports whether the cloud's zones are known, and otherwise asks for them.
func (t *task) knowZones(now time.Time) bool {
	z := &t.zones
	broker, zoned := t.environ.(environs.Zoned)
	if !zoned || z.known {
		return true
	}
	if z.fetching || now.Before(t.pacer.next) || !t.suspension.takeTurn(opZones) {
		return false
	}
	t.pacer.admit(now)
	z.fetching = true
	edition := z.edition
	call(t, opZones, launch.Agent{}, broker.Zones, func(names []string, failed *failure) {
		z.fetching = false
		if failed == nil {
			z.names, z.known = nil, edition == z.edition
			for _, name := range names {
				z.names = append(z.names, text.Line(name))
			}
			return
		}
		t.zonesFailed(failed)
	})
	return false
}

// zonesFailed fails the try of every machine that waits for the zones.
func (t *task) zonesFailed(failed *failure) {
	if failed.kind == environs.Throttled || failed.kind == environs.Credential {
		return
	}
	if failed.kind == environs.Capacity {
		failed.kind = environs.Unclassified
	}
	failed.cause = "cannot list the zones: " + failed.cause
	for e := t.starts.next(); e != nil; e = t.starts.next() {
		change := provision.Fail{Machine: e.ID, Token: e.Attempt.Token}
		t.charge(e, failed, &change)
		t.commitFor(e, change, nil)
	}
}
