package executor

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/worker/internal/terraform"
)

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
