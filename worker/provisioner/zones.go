package provisioner

import (
	"cmp"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

const (
	// avoidFor is how long all machines avoid a placement that had no capacity. A zone in which
	// starts keep failing is avoided as long at first, and then twice as long after each further
	// failure, up to maxAvoidFor.
	avoidFor    = 3 * time.Minute
	maxAvoidFor = time.Hour

	// zoneNamesFreshFor is how long a list of the zones is trusted to be complete.
	zoneNamesFreshFor = time.Second

	// maxCauses is how many different causes the message has when no placement had capacity.
	maxCauses = 3
)

// A placement is where an attempt goes. An empty field leaves the choice to the cloud.
type placement struct {
	zone, instanceType string
}

// placementConstraints are the placements that a machine allows. An empty list allows any.
type placementConstraints struct {
	zones []string

	// instanceTypes are in the order of preference.
	instanceTypes []string
}

// zones chooses a placement for each attempt. It spreads each pool evenly over the cloud's zones,
// and avoids the placements that are full or failing. It calls nothing: zonenames.go fetches the
// names.
type zones struct {
	// names are the cloud's zones. They can be used only while namesKnown is set.
	names      []string
	namesKnown bool
	fetchedAt  time.Time
	fetching   bool

	// namesEpoch rises whenever the names are forgotten. A fetch that began before then may bring
	// outdated names.
	namesEpoch int

	// population counts the machines of the index, for each pool and zone. While the index is being
	// loaded, unread counts those that it still lacks.
	population map[provision.PoolZone]int
	unread     map[provision.PoolZone]int

	// fullUntil has until when each placement that had no capacity is avoided.
	fullUntil map[placement]time.Time

	// failing has the zones whose latest start failed for a reason other than capacity.
	failing map[string]failingZone
}

// A failingZone counts the starts that have failed in a zone since the last that succeeded.
type failingZone struct {
	failures   int
	avoidUntil time.Time
}

func newZones() zones {
	return zones{
		population: map[provision.PoolZone]int{},
		fullUntil:  map[placement]time.Time{},
		failing:    map[string]failingZone{},
	}
}

// forgetNames has the names fetched again before the next start.
func (z *zones) forgetNames() {
	z.namesKnown = false
	z.namesEpoch++
}

// namesMayBeStale reports whether the cloud may have gained a zone since the names were fetched.
func (z *zones) namesMayBeStale(now time.Time) bool {
	return !z.fetchedAt.IsZero() && now.Sub(z.fetchedAt) >= zoneNamesFreshFor
}

// setUnread takes in how many machines are not in the index yet.
func (z *zones) setUnread(unread map[provision.PoolZone]int) {
	z.unread = unread
}

// noteRead takes in that a machine is new in the index, so that it is not counted twice.
func (z *zones) noteRead(e *entry) {
	share := provision.PoolZone{Pool: e.Pool, Zone: e.zone()}
	if z.unread[share] > 0 {
		z.unread[share]--
	}
}

// count moves a machine into the population of a zone. The empty zone takes it out of all.
func (z *zones) count(e *entry, zone string) {
	if e.countedZone != "" {
		old := provision.PoolZone{Pool: e.Pool, Zone: e.countedZone}
		z.population[old]--
		if z.population[old] == 0 {
			delete(z.population, old)
		}
	}

	e.countedZone = zone
	if zone != "" {
		z.population[provision.PoolZone{Pool: e.Pool, Zone: zone}]++
	}
}

// placements lists all the placements that a machine allows, by instance type and then by zone.
// It fails if the cloud has none of the zones that the machine allows.
func (z *zones) placements(e *entry) ([]placement, error) {
	allowed := e.placementConstraints()
	names := z.names
	if len(allowed.zones) > 0 {
		names = slices.DeleteFunc(slices.Clone(names), func(zone string) bool {
			return !slices.Contains(allowed.zones, zone)
		})
		if len(names) == 0 {
			suggestion := text.Suggest(allowed.zones[0], z.names)
			return nil, errors.Errorf("the cloud has no zone %s; %s", text.Join(allowed.zones), suggestion)
		}
	}

	var all []placement
	for _, instanceType := range orUnspecified(allowed.instanceTypes) {
		for _, zone := range orUnspecified(names) {
			all = append(all, placement{zone: zone, instanceType: instanceType})
		}
	}
	return all, nil
}

// orUnspecified returns names or, if there are none, the one empty name.
func orUnspecified(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// choose returns the best placement for a machine's next attempt.
func (z *zones) choose(e *entry, now time.Time) (placement, error) {
	all, err := z.placements(e)
	if err != nil {
		return placement{}, err
	}
	best := slices.MinFunc(all, func(a, b placement) int {
		return z.rank(e, a, now).compare(z.rank(e, b, now))
	})
	return best, nil
}

// A placementRank says how good a placement is for a machine. Lower is better, and an earlier
// field outweighs all later ones.
type placementRank struct {
	// refused is -1 unless the placement had no capacity in this try. failed is -1 unless a start of
	// this machine has failed in the zone. Otherwise each is the higher, the more recent that was.
	refused int
	failed  int

	// avoided is 1 while all machines avoid the placement, and otherwise 0.
	avoided int

	// typePreference is the place of the instance type in the machine's list.
	typePreference int

	// population counts the other machines of the same pool in the zone.
	population int
}

func (r placementRank) compare(other placementRank) int {
	return cmp.Or(
		cmp.Compare(r.refused, other.refused),
		cmp.Compare(r.failed, other.failed),
		cmp.Compare(r.avoided, other.avoided),
		cmp.Compare(r.typePreference, other.typePreference),
		cmp.Compare(r.population, other.population),
	)
}

func (z *zones) rank(e *entry, p placement, now time.Time) placementRank {
	share := provision.PoolZone{Pool: e.Pool, Zone: p.zone}
	rank := placementRank{
		refused:        slices.Index(e.refusedPlacements(), p),
		failed:         slices.Index(e.failedZones, p.zone),
		typePreference: slices.Index(e.placementConstraints().instanceTypes, p.instanceType),
		population:     z.population[share] + z.unread[share],
	}
	if now.Before(z.fullUntil[p]) || now.Before(z.failing[p.zone].avoidUntil) {
		rank.avoided = 1
	}
	if p.zone != "" && p.zone == e.countedZone {
		rank.population-- // The machine is counted for the attempt that it is about to give up.
	}
	return rank
}

// noteSuccess takes in that a start has succeeded in a zone.
func (z *zones) noteSuccess(zone string) {
	if z.failing[zone].failures > 1 {
		// A zone that kept failing works again. The fault was then more likely in the whole cloud,
		// or in an image, so the other zones are trusted again too.
		clear(z.failing)
	}
	delete(z.failing, zone)
}

// noteFailure takes in that a machine's start has failed in a zone, for a reason other than
// capacity. The machine tries other zones first from then on. After a second failure in a row,
// all machines avoid the zone.
func (z *zones) noteFailure(e *entry, zone string, now time.Time) {
	if zone == "" {
		return
	}

	state := z.failing[zone]
	state.failures++
	if state.failures > 1 {
		state.avoidUntil = now.Add(backOff(avoidFor, maxAvoidFor, state.failures-1))
	}
	z.failing[zone] = state

	e.failedZones = slices.DeleteFunc(e.failedZones, func(other string) bool { return other == zone })
	e.failedZones = append(e.failedZones, zone)
}

// hasOtherZone reports whether a machine that was placed in a zone could go to another.
func (z *zones) hasOtherZone(e *entry, zone string) bool {
	if zone == "" {
		return false
	}
	all, _ := z.placements(e) // With an error there are none.
	return slices.ContainsFunc(all, func(p placement) bool { return p.zone != zone })
}
