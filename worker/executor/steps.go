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

// planDiffers is the exit code of a plan that has changes.
const planDiffers = 2

// A performance is the steps of a new job.
type performance struct {
	*operation
	program terraform.Program
	changes job.Changes

	// readsWorkspace is set if a module that init fetched has been planned with the default workspace's name.
	readsWorkspace bool

	// showing makes the plan's JSON, which nothing waits for until it is needed.
	showing *terraform.Process
	shown   []byte
	review  *terraform.Review
}

type step struct {
	name string
	run  func(context.Context) error
}

// perform does a new job. Ctx ends when that is to stop.
func (op *operation) perform(ctx context.Context) error {
	p := &performance{operation: op, changes: op.order.Changes}
	if c := op.config; c.Debug {
		sandbox := "none"
		if c.Sandbox {
			sandbox = "bubblewrap"
		}
		op.record.notef(job.Debug, "host: %s (%s/%s)\nexecutor: %s, croft %s, in %s\nsandbox: %s", c.Host, runtime.GOOS, runtime.GOARCH, c.Place, c.Version, c.Dir, sandbox)
	}
	for _, s := range p.steps() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := op.span(ctx, s.name, s.run); err != nil {
			return err
		}
	}
	if p.showing == nil || op.order.Files != nil {
		return nil
	}
	return op.span(ctx, "save", p.save)
}

func (p *performance) steps() []step {
	unpack := step{name: "unpack", run: func(context.Context) error { return p.workspace.Unpack() }}
	if p.order.Kind == job.Import {
		return []step{unpack, {name: "inspect", run: p.inspect}}
	}
	steps := []step{{name: "engine", run: p.findEngine}, unpack, {name: "init", run: p.init}}
	if p.order.Files == nil {
		steps = append(steps, step{name: "plan", run: p.plan})
	}
	if p.order.Kind.Writes() {
		steps = append(steps, step{name: "apply", run: p.apply})
	}
	return steps
}

func (p *performance) infof(format string, args ...any) { p.record.notef(job.Info, format, args...) }

func (p *performance) inspect(context.Context) error {
	module, err := p.workspace.Inspect()
	if err != nil {
		return err
	}
	if engine := p.order.Source.Engine; engine.Version != "" && !module.RequiredVersion.Allows(engine) {
		return errors.Errorf("its required_version is %q, which %s does not meet; choose another with --engine and --engine-version",
			module.RequiredVersion, engine)
	}
	p.result.Module = &module
	return nil
}

func (p *performance) findEngine(ctx context.Context) (err error) {
	if p.workspace.Sandbox, err = p.sandbox(ctx); err != nil {
		return err
	}
	if p.program, err = p.engines.Get(ctx, p.order.Source.Engine, p.infof); err != nil {
		return err
	}
	if p.config.Debug {
		p.record.notef(job.Debug, "engine: %s, at %s", p.program.Engine, p.program.Path)
	}
	if p.program.Untested() {
		p.record.notef(job.Warning, "%s is newer than %s, the newest that this version of Croft is tested with", p.program.Engine, p.program.Name.Tested())
	}
	return nil
}

func (p *performance) start(step terraform.Step) (*terraform.Process, error) {
	process, err := p.workspace.Start(p.program, step)
	if err == nil {
		p.supervise(process)
	}
	return process, err
}

// follow runs a step to its end, and fails if its exit code is not 0 or also.
func (p *performance) follow(output *reader, also int) (*os.ProcessState, error) {
	output.record = p.record
	process, err := p.start(output.step)
	if err != nil {
		return nil, err
	}
	if err := process.Follow(output.read); err != nil {
		return nil, err
	}
	switch exit := process.Exit(); {
	case exit.Success() || (exit.ExitCode() == also && output.failure == ""):
		return exit, nil
	case output.failure != "":
		return exit, errors.New(strings.TrimSuffix(output.failure, ":"))
	default:
		return exit, errors.Errorf("%s %s ended with %v", p.program.Name, output.step, exit)
	}
}

func (p *performance) init(ctx context.Context) error {
	if err := p.workspace.Prepare(p.program); err != nil {
		return err
	}
	err := p.workspace.WithProviders(ctx, p.infof, func() error {
		_, err := p.follow(&reader{step: terraform.Init}, 0)
		return err
	})
	if err != nil {
		return err
	}
	return p.workspace.CheckBackend()
}

// noteWorkspace tells of a fetched module that reads the name of the default workspace. The controller cannot see those.
func (p *performance) noteWorkspace() {
	if p.order.Workspace != "" {
		return
	}
	if module := p.workspace.FetchedWorkspaceReader(); module != "" {
		p.readsWorkspace = true
		p.infof("module %q reads terraform.workspace, which is %q; a stack chooses another with --workspace", module, stack.DefaultWorkspace)
	}
}

func (p *performance) plan(context.Context) error {
	p.noteWorkspace()
	output := &reader{step: terraform.Plan, reviewed: p.order.Kind == job.Plan}
	exit, err := p.follow(output, planDiffers)
	if err != nil {
		return err
	}
	p.changes = output.changes
	p.changes.Any = exit.ExitCode() == planDiffers
	// Nobody reviews a plan that its own job applies. If it only creates and destroys,
	// the states before and after have its values, and a start of the engine is saved.
	diff, plain := terraform.Outline(output.intentions, p.record.mask)
	if plain && p.order.Kind.Writes() && (diff != "" || !p.changes.Any) {
		p.result.Plan = &job.SavedPlan{Engine: p.program.Engine, Changes: p.changes, Diff: diff}
		return nil
	}
	p.showing, err = p.start(terraform.Show)
	return err
}

// awaitReview reads the plan's JSON.
func (p *performance) awaitReview() (err error) {
	if p.review != nil {
		return nil
	}
	if p.showing == nil {
		if p.showing, err = p.start(terraform.Show); err != nil {
			return err
		}
	}
	if p.shown, err = p.workspace.Shown(p.showing); err != nil {
		return err
	}
	review, err := terraform.ParseReview(p.shown)
	if err == nil {
		p.review = review
	}
	return err
}

func (p *performance) apply(ctx context.Context) error {
	intent := job.ApplyIntent{Engine: p.program.Engine, Changes: p.changes, ReadsWorkspace: p.readsWorkspace}
	if len(p.order.Machines) > 0 && p.order.Kind == job.Apply {
		if err := p.awaitReview(); err != nil {
			return err
		}
		intent.Machines = p.review.Machines(p.order.Machines)
	}
	release, err := p.workspace.HoldRoom(func() { p.interrupt(terraform.ErrDiskFull) })
	if err != nil {
		return err
	}
	defer release()
	// A job that was given up as lost must not apply beside the one that came after it.
	err = persist(ctx, func(ctx context.Context) error { return p.config.Backend.BeginApply(ctx, p.order.Pass, intent) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	p.applying.Store(true)
	_, err = p.follow(&reader{step: terraform.Apply, planned: p.changes.Add + p.changes.Change + p.changes.Destroy}, 0)
	if err != nil && p.showing != nil && p.order.Files == nil {
		_ = p.save(ctx) // what it meant to do helps to see what it did
	}
	return err
}

// save puts the plan into the result. One that has been applied is only a record,
// and cannot fail its job.
func (p *performance) save(context.Context) error {
	err := p.awaitReview()
	if err != nil && p.order.Kind.Writes() {
		p.record.notef(job.Warning, "the plan is not kept: %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	plan := &job.SavedPlan{Engine: p.program.Engine, Changes: p.changes, JSON: p.shown, Diff: p.review.Diff(p.order.Options.RefreshOnly, p.record.mask)}
	if p.order.Kind == job.Plan {
		if plan.Files, err = p.workspace.PlanFiles(); err != nil {
			return err
		}
	}
	p.result.Plan = plan
	return nil
}
