package jobreaper

import (
	"time"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/job"
)

// minReconnectTime is the least time that executors have to find a controller that has started, or
// has woken from a freeze. It is above the longest pause between an executor's tries.
const minReconnectTime = 15 * time.Second

// leaseFacts are what the controller knows about a lease's executor, and about its own absences.
type leaseFacts struct {
	executorConnected bool

	// executorHasJob is set if the executor is connected, and its heartbeats name the lease's job.
	executorHasJob bool

	// lastHeartbeat is zero if the executor has sent none since the controller started.
	lastHeartbeat time.Time

	controllerStarted time.Time

	// controllerResumed is when the controller last woke from a freeze, or zero if it never has.
	controllerResumed time.Time
}

// expiryTime returns when a lease expires, unless the facts change. A lease lasts for its time-out
// from the last sign of life of its job. Time in which the controller was away does not count.
func expiryTime(lease job.Lease, facts leaseFacts) (_ time.Time, canExpire bool) {
	if facts.executorHasJob {
		return time.Time{}, false
	}
	reconnectTime := max(lease.Timeout, minReconnectTime)
	earliest := instant.Latest(lease.Started.Add(lease.Timeout), facts.controllerResumed.Add(reconnectTime))

	switch {
	case facts.executorConnected:
		// The executor's heartbeats do not name this job, so they do not extend its lease.
		return earliest, true
	case facts.lastHeartbeat.IsZero():
		return instant.Latest(earliest, facts.controllerStarted.Add(reconnectTime)), true
	default:
		return instant.Latest(earliest, facts.lastHeartbeat.Add(lease.Timeout)), true
	}
}
