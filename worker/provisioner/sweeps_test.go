package provisioner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/environs"
)

func failureOf(kind environs.ErrorKind) *failure {
	return &failure{kind: kind, cause: "no"}
}

func TestTheFirstSweepIsDueAtOnce(t *testing.T) {
	s := newSweeps()
	assert.Zero(t, s.next(time.Minute, false))
}

func TestASweepComesEarlyOnlyForAReasonAndThenBacksOff(t *testing.T) {
	for name, test := range map[string]struct {
		sweeps  sweeps
		closing bool
		want    time.Duration
	}{
		"no reason":              {sweeps: sweeps{hasQueuedBoots: true}, want: time.Minute},
		"a paused model":         {want: time.Minute},
		"hurried":                {sweeps: sweeps{hasQueuedBoots: true, hurried: true}, want: time.Second},
		"the model is closing":   {sweeps: sweeps{hasQueuedBoots: true}, closing: true, want: time.Second},
		"a sweep has failed":     {sweeps: sweeps{hasQueuedBoots: true, failures: 1}, want: time.Minute},
		"the first has failed":   {sweeps: sweeps{failures: 1}, want: 2 * time.Second},
		"hurried, and failing":   {sweeps: sweeps{hasQueuedBoots: true, hurried: true, failures: 3}, want: 8 * time.Second},
		"never beyond its usual": {sweeps: sweeps{hurried: true, failures: 9}, want: time.Minute},
	} {
		test.sweeps.lastScheduled = testNow
		assert.Equal(t, test.want, test.sweeps.next(time.Minute, test.closing).Sub(testNow), name)
	}
}

func TestOnlyAScheduledOrRequestedListingIsASweep(t *testing.T) {
	assert.True(t, listing{scheduled: true}.isSweep())
	assert.True(t, listing{requested: true}.isSweep())
	assert.False(t, listing{}.isSweep())
}

func TestOnlyAScheduledSweepMeetsAWishToHurry(t *testing.T) {
	s := newSweeps()
	s.hurry()

	s.noteBegun(listing{number: 1, requested: true})
	assert.True(t, s.hurried)

	s.noteBegun(listing{number: 2, scheduled: true})
	assert.False(t, s.hurried)
}

func TestAListingThatHasBegunDoesNotServeAMachineThatAsksLater(t *testing.T) {
	s := newSweeps()
	s.noteBegun(listing{number: 1})
	assert.True(t, s.inFlight)

	e := newEntry()
	s.awaitList(e)
	assert.Equal(t, awaitingList, e.phase)
	assert.False(t, e.isCoveredBy(listing{number: 1}))
	assert.True(t, e.isCoveredBy(listing{number: 2}))
}

func TestMachinesWaitForAListUntilTheBackOffEnds(t *testing.T) {
	s := newSweeps()
	assert.False(t, s.listAwaited(testNow))

	s.awaitList(newEntry())
	assert.True(t, s.listAwaited(testNow))

	for _, test := range []struct {
		kind environs.ErrorKind
		wait time.Duration
	}{
		{kind: environs.Unclassified, wait: 100 * time.Millisecond},
		{kind: environs.Unclassified, wait: 200 * time.Millisecond},
		{kind: environs.Credential, wait: time.Minute},
	} {
		s.noteFailure(failureOf(test.kind), time.Minute, testNow)
		assert.False(t, s.listAwaited(testNow.Add(test.wait-1)))
		assert.True(t, s.listAwaited(testNow.Add(test.wait)))
	}

	s.noteSuccess()
	assert.Zero(t, s.failures)
	assert.Empty(t, s.lastError)
}

func TestAChangeOfTheCloudEndsTheBackOffAndHurriesAFailingSweep(t *testing.T) {
	s := newSweeps()
	s.awaitList(newEntry())
	s.cloudChanged()
	assert.False(t, s.hurried)

	s.noteFailure(failureOf(environs.Credential), time.Minute, testNow)
	s.cloudChanged()
	assert.True(t, s.hurried)
	assert.True(t, s.listAwaited(testNow))
	assert.Zero(t, s.failures)
}

func TestAThrottledListingIsMadeAgainEightTimes(t *testing.T) {
	s := newSweeps()
	throttled := failureOf(environs.Throttled)
	assert.False(t, s.noteEnded(listing{}, nil))
	assert.False(t, s.noteEnded(listing{}, failureOf(environs.Unclassified)))

	for range 8 {
		assert.True(t, s.noteEnded(listing{}, throttled))
	}
	assert.False(t, s.noteEnded(listing{}, throttled))
	assert.False(t, s.hurried)

	s.noteBegun(listing{scheduled: true})
	assert.True(t, s.noteEnded(listing{scheduled: true}, throttled), "the count begins anew")
	assert.True(t, s.hurried, "the sweep is still due")
	assert.False(t, s.inFlight)
}

func TestCoveredTimeIsReportedInPortionsThatDoubleUpToAnHour(t *testing.T) {
	var meter coverMeter
	var portions []int
	for minute := range 185 {
		if portion := meter.add(testNow.Add(time.Duration(minute)*time.Minute), time.Minute); portion > 0 {
			portions = append(portions, int(portion.Minutes()))
		}
	}
	assert.Equal(t, []int{1, 1, 2, 4, 8, 16, 32, 60, 60}, portions)
}

func TestTimeWithoutSuccessfulSweepsIsNotCovered(t *testing.T) {
	s := newSweeps()
	s.cover.add(testNow, time.Minute)
	s.noteFailure(failureOf(environs.Unclassified), time.Minute, testNow)
	assert.Zero(t, s.cover.add(testNow.Add(time.Minute), time.Minute))

	assert.Equal(t, time.Minute, s.cover.add(testNow.Add(time.Hour), time.Minute), "a sweep covers one interval")
}

// The time that is reported is what ages retired tokens. If a process that restarts often
// reported none, they would never be pruned.
func TestARunOfAnyLengthReportsAtLeastHalfOfWhatItCovered(t *testing.T) {
	var meter coverMeter
	var reported time.Duration
	for elapsed := time.Duration(0); elapsed <= 24*time.Hour; elapsed += time.Minute {
		reported += meter.add(testNow.Add(elapsed), time.Minute)
		assert.GreaterOrEqual(t, reported, elapsed/2)
		assert.LessOrEqual(t, reported, elapsed)
	}
}
