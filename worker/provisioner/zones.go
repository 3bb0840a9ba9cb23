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

const (
	// avoidFull is how long other machines avoid a choice that had no capacity.
	avoidFull = 3 * time.Minute

	// A zone in which starts keep failing is avoided for avoidFull at first, and then for twice as
	// long after each failure, up to avoidFailing.
	avoidFailing = time.Hour

	// freshZones is how long a list of the zones is trusted to be whole.
	freshZones = time.Second
)

// A streak is the starts that have failed in a zone since the last that succeeded.
type streak struct {
	failures   int
	avoidUntil time.Time
}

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
	fetched         time.Time

	streaks map[string]streak

	population map[groupZone]int
	fullUntil  map[choice]time.Time
}

func (z *zones) forget() {
	z.known = false
	z.edition++
}

// recheck has the zones fetched again, unless they just were. It is for a machine that wants
// a zone which the cloud may have gained since.
func (z *zones) recheck(now time.Time) bool {
	if z.fetched.IsZero() || now.Sub(z.fetched) < freshZones {
		return false
	}
	z.forget()
	return true
}

// fail notes that a start failed in a zone for a reason other than capacity. It reports whether
// the machine could go elsewhere.
func (z *zones) fail(e *entry, zone string, now time.Time) (elsewhere bool) {
	if zone == "" {
		return false
	}
	if z.streaks == nil {
		z.streaks = map[string]streak{}
	}
	s := z.streaks[zone]
	s.failures++
	if s.failures > 1 {
		s.avoidUntil = now.Add(backOff(avoidFull, avoidFailing, s.failures-1))
	}
	z.streaks[zone] = s

	earlier := slices.DeleteFunc(e.failedZones(), func(other string) bool { return other == zone })
	e.failedIn = new(append(earlier, zone))
	all, _ := z.choices(e.wants())
	return slices.ContainsFunc(all, func(c choice) bool { return c.zone != zone })
}

// succeed notes that a start succeeded in a zone.
func (z *zones) succeed(zone string) {
	if z.streaks[zone].failures > 1 {
		// What has passed here was more likely a fault of the whole cloud, or of an image.
		clear(z.streaks)
	}
	delete(z.streaks, zone)
}

func (e *entry) failedZones() []string {
	if e.failedIn == nil {
		return nil
	}
	return *e.failedIn
}

// count moves a machine into a zone's population, or with "" out of all.
func (z *zones) count(e *entry, zone string) {
	if z.population == nil {
		z.population = map[groupZone]int{}
	}
	if old := (groupZone{group: e.Pool, zone: e.counted}); e.counted != "" {
		z.population[old]--
		if z.population[old] == 0 {
			delete(z.population, old)
		}
	}
	e.counted = zone
	if zone != "" {
		z.population[groupZone{group: e.Pool, zone: zone}]++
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
			all = append(all, choice{zone: zone, instanceType: instanceType})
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

// choose returns the best choice that has not refused the machine in this try: one in a zone
// that has not failed it, not known to be full or failing, of the earliest type, in the emptiest zone.
func (z *zones) choose(e *entry, now time.Time) (choice, error) {
	all, err := z.choices(e.wants())
	if err != nil {
		return choice{}, err
	}
	rank := func(c choice) []int {
		avoided := 0
		if now.Before(z.fullUntil[c]) || now.Before(z.streaks[c.zone].avoidUntil) {
			avoided = 1
		}
		return []int{
			e.refused.place(c), slices.Index(e.failedZones(), c.zone), avoided,
			slices.Index(e.wants().instanceTypes, c.instanceType), z.population[groupZone{group: e.Pool, zone: c.zone}] - e.countsIn(c.zone),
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
	t.fetchZones(broker)
	return false
}

// refreshZones follows a sweep, so that a zone which the cloud has gained or lost is noticed.
// Starts go on meanwhile.
func (t *task) refreshZones() {
	broker, zoned := t.environ.(environs.Zoned)
	if zoned && t.zones.known && !t.zones.fetching && !t.suspension.active() {
		t.fetchZones(broker)
	}
}

func (t *task) fetchZones(broker environs.Zoned) {
	z := &t.zones
	z.fetching = true
	edition := z.edition
	call(t, opZones, launch.Agent{}, broker.Zones, func(names []string, failed *failure) {
		z.fetching = false
		switch {
		case failed == nil:
			z.names = nil
			for _, name := range names {
				z.names = append(z.names, text.Line(name))
			}
			z.known = edition == z.edition
			z.fetched = time.Now()
		case !z.known:
			t.zonesFailed(failed)
		}
	})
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
