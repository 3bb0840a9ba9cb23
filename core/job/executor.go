package job

import (
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// BuiltIn is the name of the executor that runs inside a controller.
const BuiltIn = "built-in"

// ErrAway is the kind of error for a call that the controller may answer if it is made again.
const ErrAway = errors.ConstError("the controller is away")

// ExecutorID is TOKEN/PLACE: the name of an executor's token, and the Place of its Offer.
type ExecutorID string

// tokenName returns the name of the executor's token.
func (id ExecutorID) tokenName() string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// Offer is what an executor says of itself when it connects.
type Offer struct {
	// Place stands for the executor's host and work directory, and outlives a restart.
	Place string

	// Run is new with each start of the executor.
	Run string

	Host    string
	Version string

	// Kinds are the kinds of job that the executor takes, and Engines the engines that it has.
	Kinds   []Kind
	Engines []template.Engine

	// Downloads is set if the executor fetches the engines that it lacks.
	Downloads bool

	// Sandbox is set if the executor runs no engine outside a sandbox.
	Sandbox bool

	// SandboxError says why the executor cannot make a sandbox. It then refuses every job that
	// runs an engine.
	SandboxError string

	// Workspaces is set if the executor obeys the workspace of an order. Executors of release
	// 0.1.0 do not.
	Workspaces bool

	// Concurrency is how many jobs the executor runs at once.
	Concurrency int

	// Draining is set once the executor takes no more jobs.
	Draining bool

	// Jobs are the jobs that the executor has not delivered yet.
	Jobs []ID
}

// Executor is what the controller knows of an executor: its offer, with the name and the tags of
// its token.
type Executor struct {
	Name string
	Tags Tags
	Offer
}

// ID returns the name that the executor's jobs know it by.
func (e Executor) ID() ExecutorID {
	return ExecutorID(e.Name + "/" + e.Place)
}

// Notification is what the controller tells an executor. Every notification also means that there
// may be a job to claim.
type Notification struct {
	// Stops has all of the executor's jobs that are to end early.
	Stops map[ID]Stop
}
