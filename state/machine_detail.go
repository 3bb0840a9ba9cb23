package state

import (
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state/internal/store"
)

// machineDetail says how the column "detail" holds all that no query looks at. To store a new
// field of a machine, add one line here. A key must never change its name or its meaning.
var machineDetail = store.NewObjectMapping(bindMachineDetail)

func bindMachineDetail(m *machineRow) []store.Binding {
	return []store.Binding{
		store.Bind("name", &m.Name),
		store.Bind("generation", &m.Membership.Generation),
		store.Bind("index", &m.Membership.Index),
		store.Bind("pool_size", &m.Membership.PoolSize),
		store.Bind("stack", &m.Stack),
		store.Bind("enlisted", &m.Enlisted),
		store.Bind("constraints", &m.Constraints),
		store.Bind("base", &m.Base),
		store.Bind("settings", &m.Settings),
		store.Bind("placement", &m.Zone),
		store.Bind("created", &m.Created),
		store.Bind("rev", &m.Revision),
		store.Bind("events", &m.eventCount),

		store.Bind("removal", &m.Removal.Since),
		store.Bind("force", &m.Removal.Force),
		store.Bind("keep", &m.Removal.Keep),
		store.Bind("replace", &m.Removal.Replace),
		store.Bind("unasked", &m.Removal.Unasked),
		store.Bind("written_off", &m.Removal.WrittenOff),
		store.Bind("ends", &m.Removal.Ends),
		store.Bind("review", removalReview.Optional(&m.Removal.Review)),

		store.Bind("try_zone", &m.Attempt.Zone),
		store.Bind("try_type", &m.Attempt.InstanceType),
		store.Bind("digest", &m.paramsDigest),
		store.Bind("failed", &m.Tries.Failed),
		store.Bind("last_failed", &m.Tries.Last),

		store.Bind("message", &m.Instance.Message),
		store.Bind("since", &m.Instance.Since),
		store.Bind("zone", &m.Instance.Zone),
		store.Bind("addresses", &m.Instance.Addresses),
		store.Bind("image", &m.Instance.Image),
		store.Bind("progress", &m.Instance.Progress),
		store.Bind("listed", &m.Instance.Listed),
		store.Bind("absences", &m.Instance.Absences),
		store.Bind("wake", &m.Instance.BootWanted),
		store.Bind("wake_asked", &m.Instance.BootAsked),
		store.Bind("booted", &m.Instance.Booted),

		store.Bind("agent_message", &m.Agent.Message),
		store.Bind("agent_since", &m.Agent.Since),
		store.Bind("version", &m.Agent.Version),
		store.Bind("level", &m.Agent.Level),
		store.Bind("agent_hash", &m.agentHash),
		store.Bind("upgrade", &m.Agent.Upgrade),
		store.Bind("upgrade_error", &m.Agent.UpgradeError),

		store.Bind("run", &m.Run.Status),
		store.Bind("restarts", &m.Run.Restarts),
		store.Bind("run_message", &m.Run.Message),
		store.Bind("run_final", &m.Run.Final),
		store.Bind("run_since", &m.RunSince),
		store.Bind("run_lasted_ms", &m.RunLasted),
		store.Bind("busy", &m.Busy),
		store.Bind("busy_until", &m.BusyUntil),
		store.Bind("was_busy", &m.WasBusy),
		store.Bind("in_use", &m.InUse),
		store.Bind("used_until", &m.UsedUntil),

		store.Bind("claimed_by", &m.Holder.By),
		store.Bind("claim_name", &m.Holder.Name),
		store.Bind("claim_ends", &m.Holder.Ends),
		store.Bind("awaits", &m.Awaits),

		store.Bind("keep_off", &m.Power.KeepOff),
		store.Bind("stop_cause", &m.Power.Cause),
		store.Bind("halt", &m.Power.HaltWanted),
		store.Bind("drain_until", &m.Power.DrainUntil),
		store.Bind("starting", &m.Power.Starting),

		store.Bind("runner", &m.Runner.Status),
		store.Bind("forge_address", &m.Runner.Address),
		store.Bind("runner_stops", &m.Runner.StopsItself),
		store.Bind("runner_message", &m.Runner.Message),
		store.Bind("runner_absent", &m.Runner.Absent),
		store.Bind("job", &m.Runner.Job.ID),
		store.Bind("job_name", &m.Runner.Job.Name),
		store.Bind("job_url", &m.Runner.Job.URL),
		store.Bind("job_running", &m.Runner.Working),
		store.Bind("job_ended", &m.Runner.JobEnded),
		store.Bind("job_taken", &m.Runner.TookJob),

		store.Bind("volumes", &m.volumes),

		store.Bind("added_by", &m.meter.addedBy),
		store.Bind("meter_since", &m.meter.since),
		store.Bind("busy_since", &m.meter.busySince),
		store.Bind("busy_ms", &m.meter.busy),

		store.Bind("attempted", &m.firstStart.attempted),
		store.Bind("joined", &m.firstStart.joined),
		store.Bind("timed", &m.firstStart.recorded),
	}
}

var removalReview = store.NewObjectMapping(bindRemovalReview)

func bindRemovalReview(review *inventory.Review) []store.Binding {
	return []store.Binding{
		store.Bind("waited_ms", &review.Waited),
		store.Bind("at", &review.At),
		store.Bind("next", &review.Next),
		store.Bind("reason", &review.Reason),
	}
}
