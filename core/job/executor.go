package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// Tags pick the executors that may take a job.
type Tags map[string]string

var tagPattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,62}$`)

// Validate refuses tags that could not be printed and typed again.
func (t Tags) Validate() error {
	const maxTags = 32
	if len(t) > maxTags {
		return errors.Errorf("there are more than %d tags", maxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if !tagPattern().MatchString(key) || !tagPattern().MatchString(t[key]) {
			return errors.Errorf("%q is not a tag; each side of the = has 1 to 63 letters, digits and _ . : / -", key+"="+t[key])
		}
	}
	return nil
}

func (t Tags) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(t)) {
		pairs = append(pairs, key+"="+t[key])
	}
	return strings.Join(pairs, ", ")
}

// Requirements are what an executor must have to take a job.
type Requirements struct {
	Kind   Kind
	Tags   Tags
	Engine template.Engine

	// Confined is set if an operator chose some of its code, which keeps it off a controller's host.
	Confined bool

	// RequiredVersion is what the template asks of the engine's version.
	RequiredVersion template.Constraint

	// Workspace is empty for the engine's default one.
	Workspace string

	Sandbox SandboxChoice
}

// BuiltIn is the name of the executor in a controller.
const BuiltIn = "built-in"

// ExecutorID is TOKEN/PLACE: the name of an executor's token, and its Offer's Place.
type ExecutorID string

// Offer is what an executor says of itself.
type Offer struct {
	// Place stands for its host and its work directory, and outlives a restart.
	// Run is new with each.
	Place, Run string

	Host, Version string
	Kinds         []Kind
	Engines       []template.Engine

	// Downloads is set if it fetches the engines that it lacks.
	Downloads bool

	// Sandbox is set if it runs no engine outside a sandbox. SandboxError says why it cannot make one.
	Sandbox      bool
	SandboxError string

	// Workspaces is set if it obeys the workspace of an order. Those of release 0.1.0 do not.
	Workspaces bool

	Concurrency int
	Draining    bool

	// Jobs are those that it has not yet delivered.
	Jobs []ID
}

// Executor is an offer, and what the executor's token adds to it.
type Executor struct {
	Name string
	Tags Tags
	Offer
}

// ID returns the name that the executor's jobs know it by.
func (e Executor) ID() ExecutorID { return ExecutorID(e.Name + "/" + e.Place) }

// Fits reports whether the executor may take a job.
func (e Executor) Fits(n Requirements) bool {
	return e.hasTags(n) && e.mayRun(n) && e.hasKind(n) && e.hasEngine(n) && e.hasWorkspace(n) && e.suitsSandbox(n)
}

// An executor with tags is set aside for the jobs that ask for it.
func (e Executor) hasTags(n Requirements) bool {
	for key, value := range n.Tags {
		if e.Tags[key] != value {
			return false
		}
	}
	return len(n.Tags) > 0 || len(e.Tags) == 0
}

func (e Executor) mayRun(n Requirements) bool { return !n.Confined || e.Name != BuiltIn }

func (e Executor) hasKind(n Requirements) bool { return slices.Contains(e.Kinds, n.Kind) }

func (e Executor) hasEngine(n Requirements) bool {
	_, ok := e.EngineFor(n)
	return ok
}

// EngineFor returns the engine that the executor is to be asked for, if it can have one that will do.
func (e Executor) EngineFor(n Requirements) (template.Engine, bool) {
	if n.Kind == Import {
		return n.Engine, true
	}
	return n.RequiredVersion.Choose(n.Engine, e.Engines, e.Downloads)
}

func (e Executor) hasWorkspace(n Requirements) bool { return n.Workspace == "" || e.Workspaces }

func (e Executor) suitsSandbox(n Requirements) bool { return !e.Sandbox || n.Sandbox.AllowsSandbox() }

// WhyPending says what keeps the connected executors from a job.
func WhyPending(j Job, connected []Executor) string {
	n := j.Requirements
	tagged, which := "has the tags "+n.Tags.String(), "with the tags "+n.Tags.String()
	if len(n.Tags) == 0 {
		tagged, which = "is without tags, as a job without tags needs", "without tags"
	}
	if len(connected) == 0 && len(n.Tags) == 0 {
		return "no executor is connected; start one with: croft executor run"
	}
	engine := n.Engine.String()
	if n.RequiredVersion != "" {
		engine += fmt.Sprintf(" (required_version %s)", n.RequiredVersion)
	}
	left := slices.Clone(connected)
	for _, sieve := range []struct {
		passes    func(Executor, Requirements) bool
		otherwise string
	}{
		{passes: Executor.hasTags, otherwise: "no connected executor " + tagged},
		{passes: Executor.mayRun, otherwise: "the built-in executor does not run an operator's template, environment or state; start another with: croft executor run"},
		{passes: Executor.hasKind, otherwise: fmt.Sprintf("no executor %s takes %s jobs", which, n.Kind)},
		{passes: Executor.hasEngine, otherwise: fmt.Sprintf("it needs %s, which the executors %s lack and may not download", engine, which)},
		{passes: Executor.hasWorkspace, otherwise: fmt.Sprintf("the executors %s are too old for a stack with a workspace; upgrade one", which)},
		{passes: Executor.suitsSandbox, otherwise: j.WhyNotSandboxed()},
		{passes: func(e Executor, _ Requirements) bool { return !e.Draining }, otherwise: "every executor that could take it is stopping"},
	} {
		left = slices.DeleteFunc(left, func(e Executor) bool { return !sieve.passes(e, n) })
		if len(left) == 0 {
			return sieve.otherwise
		}
	}
	return "waiting for its turn on " + text.Count(len(left), "executor")
}

// Notification is what the controller tells an executor. Any news means that there may
// be a job to claim.
type Notification struct {
	// Stops are all the executor's jobs that are to end early.
	Stops map[ID]Stop
}

// ErrAway is the kind of error of a call that the controller may answer if it is
// made again.
const ErrAway = errors.ConstError("the controller is away")
