package provisioner

import (
	"time"

	"github.com/croftworks/croft/environs"
)

const (
	// minSweepGap is the least time between two sweeps that the task wants early. It is also the
	// pace of the sweeps of a model that is being removed.
	minSweepGap = time.Second

	// firstListBackOff is the wait after a failed listing, before the next that machines wait for.
	firstListBackOff = 100 * time.Millisecond

	// maxUnreportedCover is the most covered time that is gathered before it is reported.
	maxUnreportedCover = time.Hour
)

// sweeps schedules the listings of the cloud. One listing is in flight at a time, and it serves
// all who were waiting when it began. It calls nothing: listing.go makes the calls.
type sweeps struct {
	inFlight bool

	// listingsBegun is the number of the latest listing. They are numbered from 1.
	listingsBegun int

	// lastScheduled is when the last scheduled sweep ended. Sweeps that users request do not count.
	lastScheduled time.Time

	// hurried is set if the next scheduled sweep is to come before sweep-interval has passed.
	hurried bool

	// answeredRequest is the latest of the users' requests that a sweep has followed.
	answeredRequest int64

	// awaiting has the machines that wait for a list.
	awaiting map[*entry]bool

	// failures counts the listings that have failed in a row, and lastError is the latest cause.
	// Until backOffEnds, no listing is made just for the awaiting machines.
	failures    int
	lastError   string
	backOffEnds time.Time

	// throttles counts the listings in a row that the cloud has throttled.
	throttles int

	// hasQueuedBoots is set once a sweep has had the instances booted that it found off. That is done once
	// for each task, since it is for instances that went off while no task ran, as when their host
	// restarted.
	hasQueuedBoots bool

	cover coverMeter
}

// A listing is one call to list the cloud, with what was known when it began.
type listing struct {
	number int
	began  time.Time

	// request is the latest of the users' requests for a sweep.
	request int64

	// closing is set if the model is being removed, and has no machine left.
	closing bool

	// scheduled is set if the next sweep was due, and requested if a user was waiting for one.
	scheduled, requested bool
}

// isSweep reports whether the listing judges all instances. If not, it only serves the machines
// that wait for a list. Such listings can come moments apart, so they must not count as absences.
func (l listing) isSweep() bool {
	return l.scheduled || l.requested
}

func newSweeps() sweeps {
	return sweeps{awaiting: map[*entry]bool{}}
}

// hurry asks for the next scheduled sweep to come early.
func (s *sweeps) hurry() {
	s.hurried = true
}

// awaitList has a machine wait for the next listing. A listing that has begun is too early for it.
func (s *sweeps) awaitList(e *entry) {
	e.phase = awaitingList
	e.lastStaleListing = s.listingsBegun
	s.awaiting[e] = true
}

// next returns when the next scheduled sweep is due. The first is due at once. Closing is set if
// the model's removal waits only for a sweep.
func (s *sweeps) next(interval time.Duration, closing bool) time.Time {
	if s.lastScheduled.IsZero() {
		return time.Time{}
	}
	firstSweepFails := !s.hasQueuedBoots && s.failures > 0
	if s.hurried || closing || firstSweepFails {
		return s.lastScheduled.Add(backOff(minSweepGap, interval, s.failures+1))
	}
	return s.lastScheduled.Add(interval)
}

// listAwaited reports whether machines wait for a list, and may have one now.
func (s *sweeps) listAwaited(now time.Time) bool {
	return len(s.awaiting) > 0 && !now.Before(s.backOffEnds)
}

// noteBegun takes in that a listing has begun.
func (s *sweeps) noteBegun(l listing) {
	s.inFlight = true
	s.listingsBegun = l.number
	if l.scheduled {
		s.hurried = false
	}
}

// noteEnded takes in that a listing has ended. It reports whether the cloud has throttled the
// listing, so that it is simply made again. After maxThrottles in a row, it counts as failed.
func (s *sweeps) noteEnded(l listing, failed *failure) (again bool) {
	s.inFlight = false
	if !failed.is(environs.Throttled) || s.throttles >= maxThrottles {
		s.throttles = 0
		return false
	}

	s.throttles++
	if l.scheduled {
		s.hurry()
	}
	return true
}

// noteSuccess takes in that the cloud has answered a listing, at least for some zones.
func (s *sweeps) noteSuccess() {
	s.failures = 0
	s.lastError = ""
}

// noteFailure takes in that a listing has failed, and backs off.
func (s *sweeps) noteFailure(failed *failure, interval time.Duration, now time.Time) {
	s.failures++
	s.lastError = failed.cause
	s.cover.interrupt()

	wait := backOff(firstListBackOff, interval, s.failures)
	if failed.is(environs.Credential) {
		wait = interval // A refused credential does not mend itself soon.
	}
	s.backOffEnds = now.Add(wait)
}

// cloudChanged ends the back-off, since the cloud's new settings or credential may have mended
// what made listings fail.
func (s *sweeps) cloudChanged() {
	s.backOffEnds = time.Time{}
	s.failures = 0
	if s.lastError != "" {
		s.hurry()
	}
}

// A coverMeter adds up the time that successful sweeps have covered. The backend ages retired
// tokens by that time.
//
// The time is reported in portions, so that an idle model is not written to at every sweep.
// A restart forgets what was not reported, so the portions begin small and double. However often
// the process restarts, at least half of the time that it covered is reported.
type coverMeter struct {
	// lastSuccess is when the last sweep ended, or zero if that did not succeed.
	lastSuccess time.Time

	unreported time.Duration
	reported   time.Duration
}

// interrupt keeps the time until the next successful sweep from counting.
func (m *coverMeter) interrupt() {
	m.lastSuccess = time.Time{}
}

// add takes in a successful sweep, which covers at most one interval. It returns the time to
// report with that sweep, which is often zero.
func (m *coverMeter) add(now time.Time, interval time.Duration) time.Duration {
	if !m.lastSuccess.IsZero() {
		m.unreported += min(now.Sub(m.lastSuccess), interval)
	}
	m.lastSuccess = now

	if m.unreported < min(m.reported, maxUnreportedCover) {
		return 0
	}
	portion := m.unreported
	m.reported += portion
	m.unreported = 0
	return portion
}
