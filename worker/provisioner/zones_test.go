package provisioner

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/property"
)

func zonesNamed(names ...string) *zones {
	z := newZones()
	z.setNames(names, z.namesEpoch, testNow)
	return &z
}

func allowing(zones []string, instanceTypes ...string) change {
	return func(e *entry) { e.constraints = &placementConstraints{zones: zones, instanceTypes: instanceTypes} }
}

// chooseAfter returns the placement that a machine gets at some time after testNow.
func chooseAfter(t *testing.T, z *zones, e *entry, d time.Duration) placement {
	t.Helper()
	chosen, err := z.choose(e, testNow.Add(d))
	require.NoError(t, err)
	return chosen
}

func zoneFor(t *testing.T, z *zones, e *entry) string {
	t.Helper()
	return chooseAfter(t, z, e, 0).zone
}

func TestACloudWithoutZonesChoosesForItself(t *testing.T) {
	assert.Equal(t, placement{}, chooseAfter(t, zonesNamed(), newEntry(), 0))
}

func TestAMachineGoesOnlyToAZoneThatItAllows(t *testing.T) {
	z := zonesNamed("north", "south")
	assert.Equal(t, "south", zoneFor(t, z, newEntry(allowing([]string{"west", "south"}))))

	_, err := z.choose(newEntry(allowing([]string{"nroth", "west"})), testNow)
	assert.EqualError(t, err, `the cloud has no zone nroth, west; did you mean "north"?`)
}

func TestEachPoolIsSpreadEvenlyOverTheZones(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		z := zonesNamed("a", "b", "c")
		placed := map[provision.PoolZone]int{}
		var all []*entry
		for range 30 {
			e := newEntry(inPool(property.Pick(random, "", "web", "db")))
			zone := zoneFor(t, z, e)
			for _, other := range z.names {
				inChosen := placed[provision.PoolZone{Pool: e.Pool, Zone: zone}]
				require.LessOrEqual(t, inChosen, placed[provision.PoolZone{Pool: e.Pool, Zone: other}])
			}
			z.count(e, zone)
			placed[provision.PoolZone{Pool: e.Pool, Zone: zone}]++
			all = append(all, e)
		}
		require.Equal(t, placed, z.population)

		for _, e := range all {
			z.count(e, "")
		}
		require.Empty(t, z.population)
	})
}

func TestAMachineDoesNotCountAgainstItsOwnZone(t *testing.T) {
	z := zonesNamed("a", "b")
	z.count(newEntry(), "a")
	e := newEntry()
	z.count(e, "b")
	assert.Equal(t, "b", zoneFor(t, z, e))
}

func TestAnEarlierInstanceTypeOutweighsAnEmptierZone(t *testing.T) {
	z := zonesNamed("a", "b")
	z.count(newEntry(), "b")
	z.noteNoCapacity(newEntry(), placement{zone: "a", instanceType: "big"}, "full", testNow)

	got := chooseAfter(t, z, newEntry(allowing(nil, "big", "small")), 0)
	assert.Equal(t, placement{zone: "b", instanceType: "big"}, got)
}

func TestAllMachinesAvoidAFullPlacementForThreeMinutes(t *testing.T) {
	z := zonesNamed("a")
	big := placement{zone: "a", instanceType: "big"}
	z.noteNoCapacity(newEntry(), big, "full", testNow)

	other := newEntry(allowing(nil, "big", "small"))
	assert.Equal(t, "small", chooseAfter(t, z, other, 3*time.Minute-1).instanceType)
	assert.Equal(t, big, chooseAfter(t, z, other, 3*time.Minute))
}

func TestNoCapacityCostsARetryOnlyOnceEveryPlacementHasRefused(t *testing.T) {
	z := zonesNamed("a", "b")
	e := newEntry(allowing(nil, "big", "small"))

	var got []failure
	for i := range 4 {
		// So much time passes that only the machine's own refusals count.
		elapsed := time.Duration(i) * time.Hour
		chosen := chooseAfter(t, z, e, elapsed)
		got = append(got, *z.noteNoCapacity(e, chosen, "sold out", testNow.Add(elapsed)))
	}

	want := []failure{
		{kind: environs.Capacity, cause: "no capacity for big in zone a (sold out)"},
		{kind: environs.Capacity, cause: "no capacity for big in zone b (sold out)"},
		{kind: environs.Capacity, cause: "no capacity for small in zone a (sold out)"},
		{kind: environs.Unclassified, cause: "no capacity for big, small in zones a, b (sold out)"},
	}
	assert.Equal(t, want, got)
	assert.Nil(t, e.refusals, "the next try begins anew")
}

func TestNoCapacityOnACloudWithoutChoicesNamesNone(t *testing.T) {
	got := zonesNamed().noteNoCapacity(newEntry(), placement{}, "full", testNow)
	assert.Equal(t, &failure{kind: environs.Unclassified, cause: "no capacity (full)"}, got)
}

func TestATryReportsThreeCausesThatDifferInMoreThanTheZone(t *testing.T) {
	z := zonesNamed("z1", "z2", "z3", "z4", "z5")
	e := newEntry()

	var last *failure
	for i, cause := range []string{"z1 is full", "z2 is full", "quota", "no spot", "a fourth"} {
		last = z.noteNoCapacity(e, placement{zone: z.names[i]}, cause, testNow)
	}
	assert.Equal(t, "no capacity in zones z1, z2, z3, z4, z5 (no spot; quota; z1 is full)", last.cause)
}

func TestAMachineGoesRoundTheZonesInWhichItHasFailed(t *testing.T) {
	z := zonesNamed("a", "b", "c")
	e := newEntry()

	var tried []string
	for range 7 {
		zone := zoneFor(t, z, e)
		tried = append(tried, zone)
		z.noteFailure(e, zone, testNow)
	}
	assert.Equal(t, []string{"a", "b", "c", "a", "b", "c", "a"}, tried)
}

func TestAllMachinesAvoidAZoneFromItsSecondFailureInARow(t *testing.T) {
	z := zonesNamed("a", "b")
	z.noteFailure(newEntry(), "a", testNow)
	assert.Equal(t, "a", zoneFor(t, z, newEntry()))

	for _, minutes := range []time.Duration{3, 6, 12, 24, 48, 60, 60} {
		z.noteFailure(newEntry(), "a", testNow)
		assert.Equal(t, "b", chooseAfter(t, z, newEntry(), minutes*time.Minute-1).zone)
		assert.Equal(t, "a", chooseAfter(t, z, newEntry(), minutes*time.Minute).zone)
	}
}

func TestASuccessInAZoneThatKeptFailingClearsAllZones(t *testing.T) {
	z := zonesNamed("a", "b", "c")
	for _, zone := range []string{"a", "a", "b", "b", "c"} {
		z.noteFailure(newEntry(), zone, testNow)
	}

	z.noteSuccess("c")
	z.noteFailure(newEntry(), "c", testNow)
	assert.Equal(t, "c", zoneFor(t, z, newEntry()), "only the count of c begins anew")

	z.noteSuccess("b")
	assert.Equal(t, "a", zoneFor(t, z, newEntry()))
}

func TestAFailureWithoutAZoneIsBlamedOnNone(t *testing.T) {
	z := zonesNamed()
	e := newEntry()
	z.noteFailure(e, "", testNow)
	assert.Empty(t, z.failing)
	assert.Empty(t, e.failedZones)
}

func TestAMachineCanMoveOnlyToAnotherZoneThatItAllows(t *testing.T) {
	z := zonesNamed("a", "b")
	assert.True(t, z.hasOtherZone(newEntry(), "a"))
	assert.False(t, z.hasOtherZone(newEntry(allowing([]string{"a"}, "big", "small")), "a"))
	assert.False(t, z.hasOtherZone(newEntry(), ""))
}

func TestZoneNamesAreTrustedToBeCompleteForASecond(t *testing.T) {
	z := zonesNamed("a")
	assert.False(t, z.namesMayBeStale(testNow.Add(time.Second-1)))
	assert.True(t, z.namesMayBeStale(testNow.Add(time.Second)))

	neverFetched := newZones()
	assert.False(t, neverFetched.namesMayBeStale(testNow), "a cloud without zones is not asked again")
}

func TestNamesThatWereFetchedBeforeTheCloudChangedAreNotUsed(t *testing.T) {
	z := zonesNamed("a")
	assert.True(t, z.namesKnown)

	epoch := z.namesEpoch
	z.forgetNames()
	z.setNames([]string{"old"}, epoch, testNow)
	assert.False(t, z.namesKnown)

	z.setNames([]string{"new\n"}, z.namesEpoch, testNow)
	assert.True(t, z.namesKnown)
	assert.Equal(t, []string{"new"}, z.names)
}

func TestAMachineThatIsLoadedCountsOnceInItsZone(t *testing.T) {
	z := zonesNamed("b", "a")
	z.setUnread(map[provision.PoolZone]int{{Zone: "a"}: 2, {Zone: "b"}: 1})
	assert.Equal(t, "b", zoneFor(t, z, newEntry()))

	loaded := newEntry(func(e *entry) { e.Instance.Zone = "b" })
	z.noteRead(loaded)
	z.count(loaded, "b")
	assert.Equal(t, 1, z.rank(newEntry(), placement{zone: "b"}, testNow).population)
}
