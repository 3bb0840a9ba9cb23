package executor

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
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

func (p *pipeline) steps() []step {
	if p.order.Kind == job.Import {
		return []step{
			{name: "unpack", run: p.unpack},
			{name: "inspect", run: p.inspect},
		}
	}

	steps := []step{
		{name: "engine", run: p.findEngine},
		{name: "unpack", run: p.unpack},
	}
	if p.order.Identity {
		steps = append(steps, step{name: "identity", run: p.fetchIdentity})
	}
	steps = append(steps, step{name: "init", run: p.init})
	if !p.appliesSavedPlan() {
		steps = append(steps, step{name: "plan", run: p.plan})
	}
	if p.order.Kind.Writes() {
		steps = append(steps, step{name: "apply", run: p.apply})
	}
	return steps
}

// appliesSavedPlan reports whether the job applies the plan of an earlier job, and so makes none.
func (p *pipeline) appliesSavedPlan() bool {
	return p.order.Files != nil
}

// hasPlanToSave reports whether the job has made a plan whose JSON belongs in its result.
func (p *pipeline) hasPlanToSave() bool {
	return p.show != nil && !p.appliesSavedPlan()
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

func (p *pipeline) unpack(context.Context) error {
	return p.workspace.Unpack()
}

// inspect is the work of an import: it reads what the template declares, without an engine.
func (p *pipeline) inspect(context.Context) error {
	module, err := p.workspace.Inspect()
	if err != nil {
		return err
	}
	engine := p.order.Source.Engine
	if engine.Version != "" && !module.RequiredVersion.Allows(engine) {
		return errors.Errorf(
			"its required_version is %q, which %s does not meet; choose another with --engine and --engine-version",
			module.RequiredVersion, engine)
	}
	p.result.Module = &module
	return nil
}

// findEngine gets the sandbox, and the program that the later steps run in it.
func (p *pipeline) findEngine(ctx context.Context) error {
	sandbox, err := p.ensureSandbox(ctx)
	if err != nil {
		return err
	}
	p.workspace.Sandbox = sandbox

	program, err := p.engines.Get(ctx, p.order.Source.Engine, p.log.infof)
	if err != nil {
		return err
	}
	p.program = program

	if p.config.Debug {
		p.log.addf(job.Debug, "engine: %s, at %s", program.Engine, program.Path)
	}
	if program.Untested() {
		p.log.addf(job.Warning, "%s is newer than %s, the newest that this version of Croft is tested with",
			program.Engine, program.Name.Tested())
	}
	return nil
}

func (p *pipeline) init(ctx context.Context) error {
	if err := p.workspace.Prepare(p.program); err != nil {
		return err
	}
	runInit := func() error {
		_, err := p.runEngine(p.newStepOutput(terraform.Init))
		return err
	}
	if err := p.workspace.InitWithProviderCache(ctx, p.log.infof, runInit); err != nil {
		return err
	}
	if err := p.workspace.CheckBackend(); err != nil {
		return err
	}
	return p.workspace.AllowRemoteState(p.config.Backend.Addresses())
}

func (p *pipeline) plan(context.Context) error {
	p.checkWorkspaceUse()

	output := p.newStepOutput(terraform.Plan)
	output.summaryIsRedundant = p.order.Kind == job.Plan
	exit, err := p.runEngine(output)
	if err != nil {
		return err
	}
	p.changes = output.changes
	p.changes.Any = exit.ExitCode() == exitCodePlanHasChanges

	// Nobody reviews a plan that its own job applies. If that plan only creates and destroys, the
	// states before and after have all its values. An outline then does, and saves a run of show.
	outline, onlyCreatesAndDestroys := terraform.Outline(output.plannedActions, p.log.mask)
	outlineMissesChanges := outline == "" && p.changes.Any // As when only outputs change.
	if p.order.Kind.Writes() && onlyCreatesAndDestroys && !outlineMissesChanges {
		p.result.Plan = &job.SavedPlan{Engine: p.program.Engine, Changes: p.changes, Diff: outline}
		return nil
	}
	if p.changes.Any {
		p.render, err = p.startEngine(terraform.Render)
		if err != nil {
			return err
		}
	}
	return p.startShow()
}

// checkWorkspaceUse notes a fetched module that reads terraform.workspace in a stack that has not
// chosen one. The controller knows only the template's own modules.
func (p *pipeline) checkWorkspaceUse() {
	if p.order.Workspace != "" {
		return
	}
	module := p.workspace.FetchedModuleReadingWorkspace()
	if module == "" {
		return
	}
	p.readsWorkspace = true
	p.log.infof("module %q reads terraform.workspace, which is %q; a stack chooses another with --workspace",
		module, stack.DefaultWorkspace)
}

func (p *pipeline) apply(ctx context.Context) error {
	intent, err := p.applyIntent()
	if err != nil {
		return err
	}
	releaseSpace, err := p.workspace.ReserveDiskSpace(func() { p.interrupt(terraform.ErrDiskFull) })
	if err != nil {
		return err
	}
	defer releaseSpace()
	if err := p.askToApply(ctx, intent); err != nil {
		return err
	}
	if err := p.fetchIdentity(ctx); err != nil {
		return err
	}

	p.applyBegun.Store(true)
	output := p.newStepOutput(terraform.Apply)
	output.resourcesPlanned = p.changes.Add + p.changes.Change + p.changes.Destroy
	_, err = p.runEngine(output)
	if err != nil && p.hasPlanToSave() {
		// The plan of an apply that has failed helps a user to see what the apply did.
		_ = p.savePlan(ctx)
	}
	return err
}

// applyIntent says what the job is about to apply. For a template that declares machines, it has
// to wait for the plan's JSON.
func (p *pipeline) applyIntent() (job.ApplyIntent, error) {
	intent := job.ApplyIntent{Engine: p.program.Engine, Changes: p.changes, ReadsWorkspace: p.readsWorkspace}
	if p.order.Kind == job.Apply && len(p.order.Machines) > 0 {
		if err := p.awaitPlanJSON(); err != nil {
			return job.ApplyIntent{}, err
		}
		intent.Machines = p.parsedPlan.MachineIDs(p.order.Machines)
	}
	return intent, nil
}

// askToApply waits for the controller's permission. A job that the controller has given up as lost
// must not apply beside the job that came after it.
func (p *pipeline) askToApply(ctx context.Context, intent job.ApplyIntent) error {
	err := retryWhileAway(ctx, func(ctx context.Context) error {
		return p.config.Backend.BeginApply(ctx, p.order.Pass, intent)
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// savePlan puts the plan into the job's result.
func (p *pipeline) savePlan(context.Context) error {
	err := p.awaitPlanJSON()
	if err != nil && p.order.Kind.Writes() {
		// A plan that has been applied is only a record, and its loss must not fail the job.
		p.log.addf(job.Warning, "the plan is not kept: %v", err)
		return nil
	}
	if err != nil {
		return err
	}

	plan := &job.SavedPlan{
		Engine:  p.program.Engine,
		Changes: p.changes,
		JSON:    p.planJSON,
		Diff:    p.parsedPlan.Diff(p.order.Options.RefreshOnly, p.log.mask),
		Text:    p.awaitPlanText(),
	}
	if p.order.Kind == job.Plan {
		plan.Files, err = p.workspace.PackPlanFiles()
		if err != nil {
			return err
		}
	}
	p.result.Plan = plan
	return nil
}

// awaitPlanText returns the engine's rendering of the plan, or "" if there is none. The diff then stands in for it.
func (p *pipeline) awaitPlanText() string {
	if p.render == nil {
		return ""
	}
	rendered, err := p.workspace.ShownPlan(p.render)
	if err != nil {
		p.log.addf(job.Warning, "the engine's rendering of the plan is not kept: %v", err)
		return ""
	}
	return terraform.PlanText(rendered, p.planJSON, p.order.Secrets, p.log.mask)
}

// startShow starts the engine's show, unless that has been done. It does not wait for the output.
func (p *pipeline) startShow() error {
	if p.show != nil {
		return nil
	}
	show, err := p.startEngine(terraform.Show)
	if err != nil {
		return err
	}
	p.show = show
	return nil
}

// awaitPlanJSON sets planJSON and parsedPlan, unless they are set.
func (p *pipeline) awaitPlanJSON() error {
	if p.parsedPlan != nil {
		return nil
	}
	if err := p.startShow(); err != nil {
		return err
	}
	planJSON, err := p.workspace.ShownPlan(p.show)
	if err != nil {
		return err
	}
	parsedPlan, err := terraform.ParsePlan(planJSON)
	if err != nil {
		return err
	}
	p.planJSON = planJSON
	p.parsedPlan = parsedPlan
	return nil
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
