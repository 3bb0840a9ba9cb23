package job

import (
	"fmt"
	"slices"
)

// SandboxChoice says whether the jobs of a stack may run in a sandbox.
//
// What a job made on its executor's host is invisible from a sandbox. A destroy there would find
// nothing to do and succeed, and the state would forget what still exists.
type SandboxChoice string

const (
	// SandboxOn lets any executor take the stack's jobs. So does the empty choice.
	SandboxOn SandboxChoice = "on"

	// SandboxOff is an admin's word that the jobs need an executor without a sandbox.
	SandboxOff SandboxChoice = "off"

	// SandboxUndecided is for a stack that was last applied without a sandbox, or may have been.
	SandboxUndecided SandboxChoice = "undecided"
)

// AllowsSandbox reports whether an executor with a sandbox may take the jobs.
func (c SandboxChoice) AllowsSandbox() bool {
	return c != SandboxOff && c != SandboxUndecided
}

// AfterApply returns a stack's choice once a job has begun to change the stack.
func (c SandboxChoice) AfterApply(sandboxed bool) SandboxChoice {
	switch {
	case c == SandboxOff:
		return SandboxOff
	case sandboxed:
		return SandboxOn
	default:
		return SandboxUndecided
	}
}

// ForJob returns what a stack's choice means for its next job. A sandbox hides nothing of a stack
// that has no resources, so nobody need be asked about such a stack.
func (c SandboxChoice) ForJob(hasResources bool) SandboxChoice {
	if c == SandboxUndecided && !hasResources {
		return SandboxOn
	}
	return c
}

// WhyNotSandboxed says why an executor with a sandbox may not take the job, and what can be done.
func (j Job) WhyNotSandboxed() string {
	const runWithout = "run an executor with --sandbox=false, or the controller with --executor-sandbox=false"
	allow := fmt.Sprintf("croft stack sandbox on %s -m %s", j.Stack, j.Model)
	if j.Sandbox == SandboxOff {
		return fmt.Sprintf("stack %s must run without a sandbox; %s; or an admin allows one with: %s",
			j.Stack, runWithout, allow)
	}
	return fmt.Sprintf("stack %s may have been last applied without a sandbox, "+
		"and in one it could not reach what it made on that host; "+
		"if it made nothing there, an admin allows the sandbox with: %s; otherwise %s",
		j.Stack, allow, runWithout)
}

// NeedsSandboxChoice reports whether only an admin's choice can get a pending job going: the job
// could run now if the sandbox were allowed, and it has no other executor to wait for.
// LastApplier is the executor that last changed the job's stack, if that is known.
func (j Job) NeedsSandboxChoice(connected []Executor, lastApplier ExecutorID) bool {
	if j.Sandbox != SandboxUndecided || anyFits(connected, j.Requirements) {
		return false
	}
	ifAllowed := j.Requirements
	ifAllowed.Sandbox = SandboxOn
	if !anyFits(connected, ifAllowed) {
		return false
	}

	// A separate executor may only be away, as after a restart of the controller. It may still
	// have no sandbox, so the job waits for it.
	name := lastApplier.tokenName()
	if name == "" || name == BuiltIn {
		return true
	}
	return slices.ContainsFunc(connected, func(e Executor) bool { return e.Name == name })
}

func anyFits(executors []Executor, required Requirements) bool {
	return slices.ContainsFunc(executors, func(e Executor) bool { return e.Fits(required) })
}

// Defers reports whether the executor should leave a job to another. That is so if it could only
// refuse the job, for want of a sandbox, and another connected executor can run it.
func (e Executor) Defers(required Requirements, connected []Executor) bool {
	if e.SandboxError == "" || required.Kind == Import {
		return false
	}
	return slices.ContainsFunc(connected, func(other Executor) bool {
		return other.SandboxError == "" && !other.Draining && other.Fits(required)
	})
}
