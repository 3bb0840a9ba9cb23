package ci

import (
	"strings"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// RunnerID is a forge's own id for a runner.
type RunnerID int64

// A RunnerName is what Croft calls a runner, such as "linux-12-9f2c01ab-k3j2". It follows from the machine's
// attempt, which is on record before the forge is called. So a runner is recognised even if the answer
// to its registration was lost.
type RunnerName string

const (
	modelMarkLength   = 8
	attemptMarkLength = 4
)

var runnerNamePattern = text.Pattern(`-([0-9]+)-([0-9a-f]{8})-[0-9a-z]{4}$`)

// NameRunner returns the name of the runner on one instance of a pool's machine.
func NameRunner(modelUUID model.UUID, pool string, id machine.ID, token instance.Token) RunnerName {
	// The beginning of a token is a time, and only its end is random.
	attemptMark := token[max(0, len(token)-attemptMarkLength):]
	return RunnerName(strings.Join([]string{pool, string(id), string(modelUUID[:modelMarkLength]), string(attemptMark)}, "-"))
}

// MachineIn returns the machine that a runner was named for. The result is false if the runner is not the model's.
func (n RunnerName) MachineIn(modelUUID model.UUID) (machine.ID, bool) {
	parts := runnerNamePattern().FindStringSubmatch(string(n))
	if parts == nil || parts[2] != string(modelUUID[:modelMarkLength]) {
		return "", false
	}
	return machine.ID(parts[1]), true
}

// A Registration is a forge's answer to the registration of a runner. Its JSON is stored, sealed.
type Registration struct {
	ID RunnerID `json:"id"`

	// Script starts the runner, in the place of a pool's run. Secrets are its variables, and have the
	// runner's own credential. Masked has the values that must not show in the machine's log.
	Script  work.Script       `json:"script"`
	Secrets map[string]string `json:"secrets"`
	Masked  []string          `json:"masked"`
}

// A ListedRunner is one line of a forge's list of runners.
type ListedRunner struct {
	ID   RunnerID
	Name RunnerName

	// Offline is set only if the forge says that it has not heard from the runner lately.
	Offline bool
}

// Strays are the runners in a forge's list that have a model's name, and that no machine has.
type Strays struct {
	Runners []ListedRunner

	// Undecided is set if the list has a runner whose registration may still be under way.
	Undecided bool
}

// A Runner is one that is registered at a forge, or that a machine waits for.
type Runner struct {
	Name RunnerName

	// ID is 0 until the runner is registered. Until then, Forge is what its pool wants it to be.
	ID    RunnerID
	Forge Forge

	Stage Stage

	// Retired is set once the forge will give the runner no further job, and has said that it has none.
	Retired bool

	// HasHadJob is set once the runner has taken a job. JobID is empty unless a queue has shown which.
	HasHadJob bool
	JobID     string

	// JobIsListed is set while the queue shows that job running.
	JobIsListed bool
}

// A Stage is how far a runner's machine has come.
type Stage int

const (
	// Wanted is a machine that is to take a job.
	Wanted Stage = iota

	// Draining is a machine that is to go, and whose agent is expected to see to that.
	Draining

	// Silent is a machine that is to go, and whose agent is away.
	Silent

	// Ended is a machine that has gone, whose runner has exited for good, or whose job the forge has ended.
	Ended
)

// A Step is a call to a forge that a runner needs.
type Step int

// The steps of a runner, in the order of its life.
const (
	NoStep Step = iota
	Register
	Retire

	// CheckJob asks whether a job has ended that the queue no longer shows. If a job is cancelled, Gitea deletes
	// its runner, which then never hears of that, and runs the job to its end.
	CheckJob

	Remove
)

// NextStep returns what a runner needs now.
func (r Runner) NextStep() Step {
	switch {
	case r.ID == 0 && r.Stage == Wanted:
		return Register
	case r.ID == 0:
		return NoStep
	case r.Stage == Ended:
		return Remove
	case r.Retired:
		return NoStep
	case r.Stage != Wanted && r.Forge.Type.RetiresSafely():
		return Retire
	case r.HasHadJob && !r.JobIsListed:
		return CheckJob
	case r.Stage == Silent && !r.HasHadJob:
		// No script can be told to stop there, so the forge must do the best that it can.
		return Retire
	default:
		return NoStep
	}
}
