package job

import (
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// Requirements are what an executor must have to take a job.
type Requirements struct {
	Kind    Kind
	Purpose Purpose
	Run     RunMode
	Tags    Tags
	Engine  template.Engine

	// Confined is set if an operator, and not an admin, chose some of the job's code. Such a job
	// is kept off the controllers' hosts.
	Confined bool

	// RequiredVersion is what the template asks of the engine's version.
	RequiredVersion template.Constraint

	// Workspace is empty for the engine's default workspace.
	Workspace string

	// Identity is set if the job is to have an identity token.
	Identity bool

	Sandbox SandboxChoice
}

// Fits reports whether the executor may take a job.
func (e Executor) Fits(required Requirements) bool {
	return e.matchesTags(required) &&
		e.mayRunCode(required) &&
		e.takesKind(required) &&
		e.hasEngine(required) &&
		e.supportsWorkspace(required) &&
		e.keepsProvidersApart(required) &&
		e.fetchesIdentity(required) &&
		e.takesRuns(required) &&
		e.suitsSandboxChoice(required)
}

// MaxChecks returns how many checks for drift the executor may run at once. They get only a
// quarter of its places, or else one, so that they slow people's jobs little.
func (e Executor) MaxChecks() int {
	return max(1, e.Concurrency/4)
}

// matchesTags reports whether the executor has all of a job's tags. An executor with tags is set
// aside for the jobs that ask for it, so it does not match a job without any.
func (e Executor) matchesTags(required Requirements) bool {
	if len(required.Tags) == 0 {
		return len(e.Tags) == 0
	}
	for key, value := range required.Tags {
		if e.Tags[key] != value {
			return false
		}
	}
	return true
}

func (e Executor) mayRunCode(required Requirements) bool {
	return !required.Confined || e.Name != BuiltIn
}

func (e Executor) takesKind(required Requirements) bool {
	return slices.Contains(e.Kinds, required.Kind)
}

func (e Executor) hasEngine(required Requirements) bool {
	_, ok := e.EngineFor(required)
	return ok
}

// isOfFirstRelease reports whether the executor is of release 0.1.0, whose offer lacks Workspaces.
func (e Executor) isOfFirstRelease() bool {
	return !e.Workspaces
}

func (e Executor) supportsWorkspace(required Requirements) bool {
	return required.Workspace == "" || e.Workspaces
}

// keepsProvidersApart keeps a directory, which nobody has reviewed, from an executor of release 0.1.0.
// Such an executor would give its providers to other jobs.
func (e Executor) keepsProvidersApart(required Requirements) bool {
	return required.Purpose != OfDirectory || !e.isOfFirstRelease()
}

// fetchesIdentity keeps a job from an executor of release 0.1.0, which would run it without its token.
func (e Executor) fetchesIdentity(required Requirements) bool {
	return !required.Identity || !e.isOfFirstRelease()
}

// takesRuns keeps a plain engine's run from an executor of release 0.1.0, which would ignore some of its options.
func (e Executor) takesRuns(required Requirements) bool {
	return required.Run == "" || !e.isOfFirstRelease()
}

func (e Executor) suitsSandboxChoice(required Requirements) bool {
	return !e.Sandbox || required.Sandbox.AllowsSandbox()
}

// EngineFor returns the engine that the executor is to be asked for. It returns false if the
// executor neither has nor can download one that will do.
func (e Executor) EngineFor(required Requirements) (template.Engine, bool) {
	if required.Kind == Import {
		return required.Engine, true // An import runs no engine.
	}
	return required.RequiredVersion.Choose(required.Engine, e.Engines, e.Downloads)
}

// A condition is one thing that an executor must meet, with what to say if none meets it.
type condition struct {
	metBy     func(Executor, Requirements) bool
	otherwise string
}

// WhyPending says what a pending job waits for.
func WhyPending(j Job, connected []Executor) string {
	if j.Waiting {
		return j.WhyWaiting()
	}
	if obstacle := Obstacle(j, connected); obstacle != "" {
		return obstacle
	}
	fitting := slices.DeleteFunc(slices.Clone(connected), func(e Executor) bool { return e.Draining || !e.Fits(j.Requirements) })
	return "waiting for its turn on " + text.Count(len(fitting), "executor")
}

// WhyWaiting says who is ahead of a job on its stack, or returns "" if nobody is.
func (j Job) WhyWaiting() string {
	switch {
	case j.BehindLockOf != "":
		return fmt.Sprintf("waiting for the lock that %s holds on stack %s", j.BehindLockOf, j.Stack)
	case j.Behind != 0:
		return fmt.Sprintf("waiting behind job %s on stack %s", j.Behind, j.Stack)
	default:
		return ""
	}
}

// Obstacle says what keeps the connected executors from taking a job, or returns "" if nothing does. It
// narrows them down by one condition after another, and names the first condition that leaves none.
func Obstacle(j Job, connected []Executor) string {
	if len(connected) == 0 && len(j.Tags) == 0 {
		return "no executor is connected; start one with: croft executor run"
	}
	candidates := slices.Clone(connected)
	for _, c := range conditionsOf(j) {
		candidates = slices.DeleteFunc(candidates, func(e Executor) bool {
			return !c.metBy(e, j.Requirements)
		})
		if len(candidates) == 0 {
			return c.otherwise
		}
	}
	return ""
}

func conditionsOf(j Job) []condition {
	hasTags := "has the tags " + j.Tags.String()
	withTags := "with the tags " + j.Tags.String()
	if len(j.Tags) == 0 {
		hasTags = "is without tags, as a job without tags needs"
		withTags = "without tags"
	}
	engine := j.Engine.String()
	if j.RequiredVersion != "" {
		engine += fmt.Sprintf(" (required_version %s)", j.RequiredVersion)
	}

	return []condition{{
		metBy:     Executor.matchesTags,
		otherwise: "no connected executor " + hasTags,
	}, {
		metBy: Executor.mayRunCode,
		otherwise: "the built-in executor does not run an operator's template, environment or state; " +
			"start another with: croft executor run; for a state or an environment, an admin can also run: croft stack set " + j.Stack,
	}, {
		metBy:     Executor.takesKind,
		otherwise: fmt.Sprintf("no executor %s takes %s jobs", withTags, j.Kind),
	}, {
		metBy:     Executor.hasEngine,
		otherwise: fmt.Sprintf("it needs %s, which the executors %s lack and may not download", engine, withTags),
	}, {
		metBy:     Executor.supportsWorkspace,
		otherwise: fmt.Sprintf("the executors %s are too old for a stack with a workspace; upgrade one", withTags),
	}, {
		metBy:     Executor.keepsProvidersApart,
		otherwise: fmt.Sprintf("the executors %s are too old to plan a directory; upgrade one", withTags),
	}, {
		metBy:     Executor.fetchesIdentity,
		otherwise: fmt.Sprintf("the executors %s are too old for a stack with an identity; upgrade one", withTags),
	}, {
		metBy:     Executor.takesRuns,
		otherwise: fmt.Sprintf("the executors %s are too old for the run of a plain engine; upgrade one", withTags),
	}, {
		metBy:     Executor.suitsSandboxChoice,
		otherwise: j.WhyNotSandboxed(),
	}, {
		metBy:     func(e Executor, _ Requirements) bool { return !e.Draining },
		otherwise: "every executor that could take it is stopping",
	}}
}
