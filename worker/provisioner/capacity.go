package provisioner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// This file remembers which placements had no capacity for a machine, and words that for its status.

// refusals are what one machine has learned about capacity in its current try.
type refusals struct {
	// placements had no capacity, in this order.
	placements []placement

	// causes has the cloud's first few messages. Each is under its text without the zone's name, so
	// that messages which differ only in the zone count as one.
	causes map[string]string
}

func (e *entry) refusedPlacements() []placement {
	if e.refusals == nil {
		return nil
	}
	return e.refusals.placements
}

// noteNoCapacity takes in that a placement had no capacity for a machine, and returns the failure
// to store. While the machine has placements left, that failure costs no retry. Once all have
// refused, it does, and the next try begins with all of them again.
func (z *zones) noteNoCapacity(e *entry, full placement, cause string, now time.Time) *failure {
	z.fullUntil[full] = now.Add(avoidFor)

	if e.refusals == nil {
		e.refusals = &refusals{causes: map[string]string{}}
	}
	refused := e.refusals
	refused.add(full, cause)

	all, _ := z.placements(e) // With an error there are none.
	anyLeft := slices.ContainsFunc(all, func(p placement) bool { return !slices.Contains(refused.placements, p) })
	if anyLeft {
		return &failure{kind: environs.Capacity, cause: describeNoCapacity([]placement{full}, cause)}
	}

	e.refusals = nil
	causes := strings.Join(slices.Sorted(maps.Values(refused.causes)), "; ")
	return &failure{kind: environs.Unclassified, cause: describeNoCapacity(all, causes)}
}

func (r *refusals) add(full placement, cause string) {
	r.placements = append(r.placements, full)

	withoutZone := strings.ReplaceAll(cause, full.zone, "")
	if _, seen := r.causes[withoutZone]; !seen && len(r.causes) < maxCauses {
		r.causes[withoutZone] = cause
	}
}

// describeNoCapacity returns a message such as "no capacity for m5 in zones a, b (cause)".
func describeNoCapacity(placements []placement, cause string) string {
	var zoneNames, instanceTypes []string
	for _, p := range placements {
		zoneNames = appendNewName(zoneNames, p.zone)
		instanceTypes = appendNewName(instanceTypes, p.instanceType)
	}

	message := provision.NoCapacity
	if len(instanceTypes) > 0 {
		message += " for " + text.Join(instanceTypes)
	}
	switch len(zoneNames) {
	case 0:
	case 1:
		message += " in zone " + zoneNames[0]
	default:
		message += " in zones " + text.Join(zoneNames)
	}
	return fmt.Sprintf("%s (%s)", message, cause)
}

// appendNewName appends a name, unless it is empty or is in the list already.
func appendNewName(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
