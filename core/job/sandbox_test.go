package job_test

import (
	"strings"
	"testing"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

func executor(name string, sandbox bool) job.Executor {
	return job.Executor{Name: name, Offer: job.Offer{Place: "here", Kinds: job.Kinds(), Downloads: true, Sandbox: sandbox}}
}

func TestAnApplyWithoutASandboxLeavesAStackUndecidedUnlessAnAdminSaidOff(t *testing.T) {
	for _, c := range []struct {
		before    job.SandboxChoice
		sandboxed bool
		after     job.SandboxChoice
	}{
		{before: job.SandboxOn, sandboxed: true, after: job.SandboxOn},
		{before: job.SandboxOn, after: job.SandboxUndecided},
		{before: job.SandboxUndecided, after: job.SandboxUndecided},
		{before: job.SandboxUndecided, sandboxed: true, after: job.SandboxOn},
		{before: job.SandboxOff, after: job.SandboxOff},
	} {
		if got := c.before.AfterApply(c.sandboxed); got != c.after {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestASandboxedExecutorTakesAJobOnlyIfItCanHideNothing(t *testing.T) {
	for _, c := range []struct {
		choice             job.SandboxChoice
		hasResources, fits bool
	}{
		{choice: job.SandboxOn, hasResources: true, fits: true},
		{choice: job.SandboxUndecided, fits: true},
		{choice: job.SandboxUndecided, hasResources: true},
		{choice: job.SandboxOff},
	} {
		needs := job.Requirements{Kind: job.Destroy, Sandbox: c.choice.ForJob(c.hasResources)}
		if executor("lab", true).Fits(needs) != c.fits || !executor("lab", false).Fits(needs) {
			t.Errorf("%+v", c)
		}
	}
}

func TestAnUndecidedJobFailsOnlyWhenThereIsNoExecutorToWaitFor(t *testing.T) {
	builtIn := executor(job.BuiltIn, true)
	for name, c := range map[string]struct {
		connected   []job.Executor
		lastApplier job.ExecutorID
		fails       bool
	}{
		"the built-in one now has a sandbox": {connected: []job.Executor{builtIn}, lastApplier: "built-in/old", fails: true},
		"its own now has a sandbox":          {connected: []job.Executor{executor("lab", true)}, lastApplier: "lab/here", fails: true},
		"its state was only pushed":          {connected: []job.Executor{builtIn}, fails: true},
		"its own is away":                    {connected: []job.Executor{builtIn}, lastApplier: "lab/here"},
		"another has no sandbox":             {connected: []job.Executor{builtIn, executor("lab", false)}, lastApplier: "built-in/here"},
		"none is connected":                  {lastApplier: "built-in/here"},
	} {
		j := job.Job{Requirements: job.Requirements{Kind: job.Destroy, Sandbox: job.SandboxUndecided}}
		if j.NeedsSandboxChoice(c.connected, c.lastApplier) != c.fails {
			t.Error(name)
		}
	}
}

func TestTheWaysOutOfAnUndecidedJobFitInItsError(t *testing.T) {
	longest := strings.Repeat("n", 63)
	j := job.Job{Requirements: job.Requirements{Kind: job.Plan, Sandbox: job.SandboxUndecided}, Stack: longest, Model: longest}
	why := text.Line(job.WhyPending(j, []job.Executor{executor("lab", true)}))
	if !strings.Contains(why, "croft stack sandbox on "+longest) || !strings.HasSuffix(why, "--executor-sandbox=false") {
		t.Error(why)
	}
}

func TestAnExecutorWithABrokenSandboxRefusesOnlyWhatNoOtherCanRun(t *testing.T) {
	broken := executor(job.BuiltIn, true)
	broken.SandboxError = "there is no bwrap"
	tagged := executor("far", true)
	tagged.Tags = job.Tags{"site": "far"}
	plan := job.Requirements{Kind: job.Plan}
	if broken.Defers(plan, []job.Executor{broken, tagged}) {
		t.Error("it leaves a job that nobody else takes")
	}
	if !broken.Defers(plan, []job.Executor{broken, executor("lab", true)}) {
		t.Error("it takes a job that another could run")
	}
}
