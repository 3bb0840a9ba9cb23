package executor

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// exitCodePlanHasChanges is what an engine's plan exits with if applying it would change anything.
const exitCodePlanHasChanges = 2

// A pipeline takes a new job through its steps, and holds what one step leaves for the next.
type pipeline struct {
	*jobRunner

	program terraform.Program

	// changes sum up the job's own plan, or the saved plan that the job applies.
	changes job.Changes

	// readsWorkspace is set if a module that init fetched reads terraform.workspace, and was
	// planned in the default workspace.
	readsWorkspace bool

	// show is the process that prints the plan's JSON, or nil if none was started. It runs beside
	// the apply. planJSON and parsedPlan are set once awaitPlanJSON has read its output.
	show       *terraform.Process
	planJSON   []byte
	parsedPlan *terraform.ParsedPlan

	// render is the process that prints the plan for people, or nil if none was started.
	render *terraform.Process
}

// A step is a part of a job. Its name is that of its span in the job's trace.
type step struct {
	name string
	run  func(context.Context) error
}

func newPipeline(runner *jobRunner) *pipeline {
	return &pipeline{jobRunner: runner, changes: runner.order.Changes}
}

// run does the steps in their order. Its context ends when the job is interrupted.
func (p *pipeline) run(ctx context.Context) error {
	if p.config.Debug {
		p.logHost()
	}
	for _, step := range p.steps() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := p.inSpan(ctx, step.name, step.run); err != nil {
			return err
		}
	}

	// Saving is not among the steps, since an interrupt must not cancel a job whose work is done.
	if p.hasPlanToSave() {
		return p.inSpan(ctx, "save", p.savePlan)
	}
	return nil
}

// appliesSavedPlan reports whether the job applies the plan of an earlier job, and so makes none.
func (p *pipeline) appliesSavedPlan() bool {
	return p.order.Files != nil
}

func (p *pipeline) logHost() {
	sandbox := "none"
	if p.config.Sandbox {
		sandbox = "bubblewrap"
	}
	p.log.addf(job.Debug, "host: %s (%s/%s)", p.config.Host, runtime.GOOS, runtime.GOARCH)
	p.log.addf(job.Debug, "executor: %s, croft %s, in %s", p.config.Place, p.config.Version, p.config.Dir)
	p.log.addf(job.Debug, "sandbox: %s", sandbox)
}

// startEngine starts one command of the engine, under the job's stop policy.
func (p *pipeline) startEngine(step terraform.Step) (*terraform.Process, error) {
	process, err := p.workspace.Start(p.program, step)
	if err != nil {
		return nil, err
	}
	p.supervise(process)
	return process, nil
}

// runEngine runs the command that output is for, to its end. If the command fails, the error is the
// first that the engine printed.
func (p *pipeline) runEngine(output *stepOutput) (*os.ProcessState, error) {
	process, err := p.startEngine(output.step)
	if err != nil {
		return nil, err
	}
	if err := process.Follow(output.handle); err != nil {
		return nil, err
	}

	exit := process.Wait()
	planHasChanges := output.step == terraform.Plan && exit.ExitCode() == exitCodePlanHasChanges
	// An engine that panics exits with the code of a plan that has changes.
	if exit.Success() || (planHasChanges && output.firstError == "") {
		return exit, nil
	}

	// Providers try addresses that they can do without, so a refusal is of interest only now.
	for _, line := range process.NetworkLog() {
		p.log.addf(job.Warning, "%s", line)
	}
	if output.firstError != "" {
		return nil, errors.New(strings.TrimSuffix(output.firstError, ":"))
	}
	return nil, errors.Errorf("%s %s ended with %v", p.program.Name, output.step, exit)
}
