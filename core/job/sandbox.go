package job

import (
	"fmt"
	"slices"
	"strings"
)

// SandboxChoice says whether the jobs of a stack may run in a sandbox.
//
// What a job made on its executor's host is invisible from a sandbox. A destroy there would find
// nothing to do and succeed, and the state would forget what still exists.
type SandboxChoice string

const (
	// SandboxOn lets any executor take them. The empty choice does too.
	SandboxOn SandboxChoice = "on"

	// SandboxOff is an admin's word that they need an executor without a sandbox.
	SandboxOff SandboxChoice = "off"

	// SandboxUndecided is for a stack that was last applied without a sandbox, or may have been.
	SandboxUndecided SandboxChoice = "undecided"
)

// AllowsSandbox reports whether an executor with a sandbox may take the jobs.
func (c SandboxChoice) AllowsSandbox() bool { return c != SandboxOff && c != SandboxUndecided }

// AfterApply returns a stack's choice once a job has begun to change the stack.
func (c SandboxChoice) AfterApply(sandboxed bool) SandboxChoice {
	switch {
	case c == SandboxOff:
		return SandboxOff
	case sandboxed:
		return SandboxOn
	}
	return SandboxUndecided
}

// ForJob returns what a stack's choice means for its next job. A sandbox hides nothing of a stack
// that has no resources, so nobody need be asked about one.
func (c SandboxChoice) ForJob(hasResources bool) SandboxChoice {
	if c == SandboxUndecided && !hasResources {
		return SandboxOn
	}
	return c
}

// WhyNotSandboxed says why an executor with a sandbox may not take the job, and what can be done.
func (j Job) WhyNotSandboxed() string {
	const without = "run an executor with --sandbox=false, or the controller with --executor-sandbox=false"
	allow := fmt.Sprintf("croft stack sandbox on %s -m %s", j.Stack, j.Model)
	if j.Sandbox == SandboxOff {
		return fmt.Sprintf("stack %s must run without a sandbox; %s; or an admin allows one with: %s", j.Stack, without, allow)
	}
	return fmt.Sprintf("stack %s may have been last applied without a sandbox, and in one it could not reach what it made on that host; "+
		"if it made nothing there, an admin allows the sandbox with: %s; otherwise %s", j.Stack, allow, without)
}

// NeedsSandboxChoice reports whether a pending job could run now if an admin allowed the sandbox,
// and has no other executor to wait for. LastApplier is the executor that last changed its stack.
func (j Job) NeedsSandboxChoice(connected []Executor, lastApplier ExecutorID) bool {
	if j.Sandbox != SandboxUndecided {
		return false
	}
	allowed := j.Requirements
	allowed.Sandbox = SandboxOn
	fits := func(needs Requirements) bool {
		return slices.ContainsFunc(connected, func(e Executor) bool { return e.Fits(needs) })
	}
	if fits(j.Requirements) || !fits(allowed) {
		return false
	}
	// A separate executor that is only away, as after a restart of the controller, may still have no sandbox.
	name, _, _ := strings.Cut(string(lastApplier), "/")
	return name == "" || name == BuiltIn || slices.ContainsFunc(connected, func(e Executor) bool { return e.Name == name })
}

// Defers reports whether the executor could only refuse a job, for want of a sandbox, that another can run.
func (e Executor) Defers(n Requirements, connected []Executor) bool {
	if e.SandboxError == "" || n.Kind == Import {
		return false
	}
	return slices.ContainsFunc(connected, func(other Executor) bool { return other.SandboxError == "" && !other.Draining && other.Fits(n) })
}
