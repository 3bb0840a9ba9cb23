package state

import (
	"cmp"
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A machineRow is a machine, with what only this package sees of it.
type machineRow struct {
	inventory.Machine

	// eventCount is how many lines of history have been written for the machine.
	eventCount int64

	// paramsDigest sums up the parameters that the current attempt was started with.
	paramsDigest string

	// agentHash is the hash of the agent's credential. It is empty until an agent has joined.
	agentHash string

	firstStart startTimes
	meter      meter

	// volumes are those that the machine's instance has.
	volumes []storedVolume

	// The fields below are not stored. They last for one transaction.

	// before is the row as the database has it.
	before storedFields

	// deleted is set once the row has been deleted.
	deleted bool

	// keepsVolumes is set if this transaction removes a machine whose claim has run out.
	keepsVolumes bool

	// removalReason is for the history, if this transaction removes the machine.
	removalReason string
}

// startTimes follow a machine until it is ready for the first time.
type startTimes struct {
	attempted time.Time
	joined    time.Time

	// recorded is set once the start has been added to the model's list of starts.
	recorded bool
}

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
		store.Bind("wake_asked", &m.Instance.WakeAsked),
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

// machineColumns are all the columns that are read. The columns "model" and "owner" follow from them.
var machineColumns = store.NewMapping(func(m *machineRow) []store.Binding {
	return append(bindChangingColumns(m),
		store.Bind("id", store.Text(&m.ID)),
		store.Bind("pool", &m.Pool),
		store.Bind("definition", store.Text(&m.Membership.Definition)),
		store.Bind("instance", store.Text(&m.Instance.ID)),
	)
})

// changingMachineColumns are written by every save. The column "instance" is not among them,
// since writing it costs an update of its index.
var changingMachineColumns = store.NewMapping(bindChangingColumns)

func bindChangingColumns(m *machineRow) []store.Binding {
	return []store.Binding{
		store.Bind("life", store.Text(&m.Life)),
		store.Bind("token", store.Text(&m.Attempt.Token)),
		store.Bind("instance_status", store.Text(&m.Instance.Status)),
		store.Bind("agent_status", store.Text(&m.Agent.Status)),
		store.Bind("detail", machineDetail.Of(m)),
	}
}

// storedFields are as much of a row as tells what a transaction has changed.
type storedFields struct {
	life     machine.Life
	instance inventory.Instance
	agent    inventory.Agent
	run      inventory.Run
	runner   inventory.Runner
	power    inventory.Power
	health   machineHealth

	scalerView  scalerView
	countedZone string
}

// machineHealth is all that a pool's worker cares about in a machine, besides its life. A change
// of anything else does not wake that worker.
type machineHealth struct {
	agent   machine.AgentStatus
	run     inventory.Run
	ready   bool
	failed  bool
	missing bool
	off     bool
	waking  bool
	busy    bool
	wasBusy bool
	inUse   bool
	runner  inventory.Runner
	holder  inventory.Holder
	power   inventory.Power
}

func (m *machineRow) health() machineHealth {
	return machineHealth{
		agent:   m.Agent.Status,
		run:     m.Run,
		ready:   m.Ready(),
		failed:  m.Failed(),
		missing: m.Instance.Status == instance.Missing,
		off:     m.Instance.Status == instance.PoweredOff,
		waking:  m.Instance.BootWanted,
		busy:    m.Busy,
		wasBusy: m.WasBusy,
		inUse:   m.InUse,
		runner:  m.Runner,
		holder:  m.Holder,
		power:   m.Power,
	}
}

// markStored notes that the database now has the row as it is.
func (m *machineRow) markStored() {
	m.before = storedFields{
		life:        m.Life,
		instance:    m.Instance,
		agent:       m.Agent,
		run:         m.Run,
		runner:      m.Runner,
		power:       m.Power,
		health:      m.health(),
		scalerView:  m.scalerView(),
		countedZone: m.countedZone(),
	}
}

// countedZone returns the zone in which a machine counts. It is empty if there is none.
func (m *machineRow) countedZone() string {
	zone := cmp.Or(m.Instance.Zone, m.Attempt.Zone)
	if zone == "" || m.Owner() != machine.CloudOwner {
		return ""
	}
	return zone
}

func (m *machineRow) isContainer() bool {
	return m.ID.Host() != ""
}

// setInstanceStatus also drops the progress message, which was about the previous status.
func (m *machineRow) setInstanceStatus(to instance.Status, message string) {
	m.Instance.Status = to
	m.Instance.Message = message
	m.Instance.Progress = ""
}

func (m *machineRow) setAgentStatus(to machine.AgentStatus, message string) {
	m.Agent.Status = to
	m.Agent.Message = message
}

// reviewRemovalNow ends the wait for the next review of the machine's removal, since there is news.
func (m *machineRow) reviewRemovalNow() {
	if m.Removal.Review == nil {
		return
	}
	// Copies of the machine share the review, so it is replaced and not changed.
	review := *m.Removal.Review
	review.Next = time.Time{}
	m.Removal.Review = &review
}

// A scalerView is all that the scaler cares about in a machine. A change of anything else does not wake that
// worker. It is the zero value unless the machine has a runner, or waits for one.
type scalerView struct {
	status inventory.RunnerStatus
	stage  ci.Stage

	awaitsRegistration bool
	hasUnlistedJob     bool
}

func (m *machineRow) scalerView() scalerView {
	if !m.HasRunner() || !m.Agent.Joined {
		return scalerView{}
	}
	return scalerView{
		status:             m.Runner.Status,
		stage:              m.RunnerStage(),
		awaitsRegistration: m.AwaitsRegistration(),
		hasUnlistedJob:     m.HasHadJob() && !m.Runner.Working,
	}
}
