package job

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Phase is where a job stands in its life cycle. It says more than the Status that users see,
// because a job can be over for them while an executor still holds it.
type Phase string

const (
	// PhaseWaiting is a job whose turn on its stack has not come. It has no settings and no state yet.
	PhaseWaiting Phase = "waiting"

	// PhaseQueued is a job that no executor has claimed yet.
	PhaseQueued Phase = "queued"

	// PhasePlanning is a job that an executor runs, and that may not change its stack yet. An
	// import or a plan stays in this phase until it ends.
	PhasePlanning Phase = "planning"

	// PhaseApplying is a job that an executor runs, and that may change its stack.
	PhaseApplying Phase = "applying"

	// PhaseJoining is an apply whose executor is done, and that waits for its machines' agents.
	PhaseJoining Phase = "joining"

	// PhaseAbandoned is a job that the controller ended before it could apply. Its executor has
	// not confirmed that, but it can do no harm, since it will not be allowed to apply.
	PhaseAbandoned Phase = "abandoned"

	// PhaseStateLost is a job that was lost while it applied. Its executor may have a newer state
	// than the controller has, and may yet deliver it.
	PhaseStateLost Phase = "state lost"

	// PhaseEnded is a job that is over, and that no executor holds.
	PhaseEnded Phase = "ended"
)

// Phase returns where the job stands.
func (j Job) Phase() Phase {
	over := j.Status.Final()
	switch {
	case j.Waiting:
		return PhaseWaiting
	case j.Status == Pending:
		return PhaseQueued
	case over && !j.Held:
		return PhaseEnded
	case over && j.Applying:
		return PhaseStateLost
	case over:
		return PhaseAbandoned
	case !j.Held:
		return PhaseJoining
	case j.Applying:
		return PhaseApplying
	default:
		return PhasePlanning
	}
}

// Event is something that happens to a job.
type Event string

const (
	// TurnCame says that no job is ahead of this one on its stack any more.
	TurnCame Event = "given its turn"

	// Claimed says that an executor takes the job.
	Claimed Event = "claimed"

	// ApplyBegun says that the executor asks for permission to change the stack.
	ApplyBegun Event = "apply begun"

	// Reported says that the executor has made its last report, with an Outcome.
	Reported Event = "reported"

	// AgentsAwaited says that the executor has reported a successful apply, and that some agents
	// have not started yet.
	AgentsAwaited Event = "agents awaited"

	// Concluded says that the controller ends the job by itself, with an Outcome.
	Concluded Event = "concluded"

	// Withdrawn says that something the job needs has gone, so no executor can be given its order.
	Withdrawn Event = "withdrawn"

	// CancelAsked says that a user, or the provisioner, cancels the job.
	CancelAsked Event = "cancel asked"

	// ExecutorLost says that the executor has been silent for too long, or has restarted and has
	// no trace of the job.
	ExecutorLost Event = "executor lost"

	// StateUndeliverable says that the executor has a state that it cannot deliver now.
	StateUndeliverable Event = "state undeliverable"

	// Unlocked says that a user has given up waiting for a lost state.
	Unlocked Event = "unlocked"

	// StateArrivedLate says that a lost state has come after its stack was unlocked, and before
	// any other job has applied.
	StateArrivedLate Event = "state arrived late"
)

// StackEffect is what a step in a job's life does to the job's stack.
type StackEffect int

const (
	// LeaveStack changes nothing.
	LeaveStack StackEffect = iota

	// ReleaseStack frees the stack for the next job, if this job holds it.
	ReleaseStack

	// LockStack has the stack wait for this job's state, if this job holds it.
	LockStack

	// RetakeStack gives the stack back to this job, and locks it.
	RetakeStack
)

// A transition is one row of the life cycle.
type transition struct {
	from  Phase
	event Event
	to    Phase

	// outcome is how the job ends by this step. If it is empty, the Change says that. A job that is
	// over keeps its status, so then the outcome is only what its stack is told.
	outcome Status

	// stops is set if the executor is told to stop the job.
	stops bool

	stack StackEffect
}

// lifeCycle has every step that a job can take. Any other event is refused.
//
// Two rules follow from the table. Only a job that is still planning can begin to apply, so one
// that was given up never applies beside its successor. And a stack whose job is lost while it
// applies is locked, and not released, so that no job starts from a state that is out of date.
var lifeCycle = []transition{
	{from: PhaseWaiting, event: TurnCame, to: PhaseQueued},
	{from: PhaseWaiting, event: Concluded, to: PhaseEnded},
	{from: PhaseWaiting, event: CancelAsked, to: PhaseEnded, outcome: Canceled},

	{from: PhaseQueued, event: Claimed, to: PhasePlanning},
	{from: PhaseQueued, event: Concluded, to: PhaseEnded, stack: ReleaseStack},
	{from: PhaseQueued, event: Withdrawn, to: PhaseEnded, outcome: Failed, stack: ReleaseStack},
	{from: PhaseQueued, event: CancelAsked, to: PhaseEnded, outcome: Canceled, stack: ReleaseStack},

	{from: PhasePlanning, event: ApplyBegun, to: PhaseApplying},
	{from: PhasePlanning, event: Reported, to: PhaseEnded, stack: ReleaseStack},
	{from: PhasePlanning, event: Concluded, to: PhaseAbandoned, stops: true, stack: ReleaseStack},
	{from: PhasePlanning, event: Withdrawn, to: PhaseEnded, outcome: Failed, stack: ReleaseStack},
	{from: PhasePlanning, event: CancelAsked, to: PhasePlanning, stops: true},
	{from: PhasePlanning, event: ExecutorLost, to: PhaseAbandoned, outcome: Lost, stops: true, stack: ReleaseStack},

	{from: PhaseApplying, event: ApplyBegun, to: PhaseApplying},
	{from: PhaseApplying, event: Reported, to: PhaseEnded, stack: ReleaseStack},
	{from: PhaseApplying, event: AgentsAwaited, to: PhaseJoining},
	{from: PhaseApplying, event: CancelAsked, to: PhaseApplying, stops: true},
	{from: PhaseApplying, event: ExecutorLost, to: PhaseStateLost, outcome: Lost, stack: LockStack},
	{from: PhaseApplying, event: StateUndeliverable, to: PhaseStateLost, outcome: Lost, stack: LockStack},

	{from: PhaseJoining, event: Concluded, to: PhaseEnded, stack: ReleaseStack},
	{from: PhaseJoining, event: CancelAsked, to: PhaseEnded, outcome: Canceled, stack: ReleaseStack},

	{from: PhaseAbandoned, event: Reported, to: PhaseEnded},
	{from: PhaseAbandoned, event: CancelAsked, to: PhaseAbandoned, stops: true},

	{from: PhaseStateLost, event: Reported, to: PhaseEnded, stack: ReleaseStack},
	{from: PhaseStateLost, event: CancelAsked, to: PhaseStateLost, stops: true},
	{from: PhaseStateLost, event: StateUndeliverable, to: PhaseStateLost, outcome: Lost, stack: LockStack},
	{from: PhaseStateLost, event: Unlocked, to: PhaseStateLost, outcome: Failed, stops: true, stack: ReleaseStack},
	{from: PhaseStateLost, event: StateArrivedLate, to: PhaseStateLost, stack: RetakeStack},
}

// A Change is an event, with what it brings.
type Change struct {
	Event Event

	// Outcome is the final status that Reported and Concluded bring.
	Outcome Status

	// Reason says why the job did not succeed. It becomes the job's Error if the job is over
	// after the change.
	Reason string

	// Stop is how CancelAsked has the executor stop. An executor is at least interrupted.
	Stop Stop
}

// Effect is what the caller of Advance must do to the job's stack.
type Effect struct {
	Stack StackEffect

	// Outcome is how the job ended for a stack that is released. It differs from the job's status
	// if the job was lost, since that status stays.
	Outcome Status
}

// Allows reports whether an event can happen to the job now.
func (j Job) Allows(event Event) bool {
	_, found := j.transitionOn(event)
	return found
}

// Advance takes the step that the life cycle has for a change. If there is none, it returns an
// error and leaves the job as it is.
func (j *Job) Advance(change Change, now time.Time) (Effect, error) {
	step, found := j.transitionOn(change.Event)
	if !found {
		return Effect{}, errors.Errorf("job %s cannot be %s in the phase %q", j.ID, change.Event, j.Phase())
	}
	outcome := step.outcome
	if outcome == "" {
		outcome = change.Outcome
	}

	endsNow := step.to.over() && !j.Status.Final()
	if endsNow && (outcome == "" || !outcome.Final()) {
		return Effect{}, errors.Errorf("%q is not how a job ends", outcome)
	}
	if endsNow {
		j.end(outcome, now)
	}
	if step.to.over() && change.Reason != "" {
		j.Error = text.Line(change.Reason)
	}

	if step.event == Claimed {
		j.Status = Running
		j.Started = now
	}
	if step.stops {
		j.Stop = max(j.Stop, change.Stop, Interrupt)
	}
	j.Waiting = false
	j.Behind = 0
	j.BehindLockOf = ""
	j.Held = step.to.held()
	j.Applying = j.Applying || step.to == PhaseApplying
	j.Joining = step.to == PhaseJoining
	return Effect{Stack: step.stack, Outcome: outcome}, nil
}

func (j *Job) end(outcome Status, now time.Time) {
	j.Status = outcome
	j.Ended = now
	if outcome == Succeeded {
		j.Percent = 100
	}
}

func (j Job) transitionOn(event Event) (transition, bool) {
	phase := j.Phase()
	for _, step := range lifeCycle {
		if step.from == phase && step.event == event {
			return step, true
		}
	}
	return transition{}, false
}

// over reports whether a job in this phase has a final status.
func (p Phase) over() bool {
	return p == PhaseAbandoned || p == PhaseStateLost || p == PhaseEnded
}

// held reports whether an executor holds a job in this phase.
func (p Phase) held() bool {
	return p != PhaseWaiting && p != PhaseQueued && p != PhaseJoining && p != PhaseEnded
}
