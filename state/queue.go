package state

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// NewJob asks for a plan, an apply or a destroy.
type NewJob struct {
	Kind    job.Kind
	Options job.Options

	// Edit changes the settings for this job. They become the stack's when it,
	// or its plan, is applied.
	Edit stack.Edit
	By   string
}

// Queue queues a job that makes its own plan.
func (s *Stack) Queue(ctx context.Context, request RequestID, n NewJob) (job.ID, error) {
	if n.Options.Destroy = n.Options.Destroy || n.Kind == job.Destroy; n.Options.Destroy && n.Kind == job.Apply {
		n.Kind = job.Destroy
	}
	if err := n.Options.Validate(); err != nil {
		return 0, invalid(err)
	}
	// This may have to read the agent binary, so it comes before the transaction.
	reach, reachErr := s.model.st.Reach()
	return s.queue(ctx, request, func(t *stackTx) (*jobRow, error) {
		if n.Kind != job.Plan {
			if err := t.in.checkResumed(); err != nil {
				return nil, err
			}
		}
		if reachErr != nil {
			return t.queueWithoutAgents(n, reachErr)
		}
		return t.queueFresh(n, reach.Controller)
	})
}

// QueuePlan queues a job that applies a saved plan.
func (s *Stack) QueuePlan(ctx context.Context, request RequestID, plan job.ID, by string) (job.ID, error) {
	return s.queue(ctx, request, func(t *stackTx) (*jobRow, error) {
		if err := t.in.checkResumed(); err != nil {
			return nil, err
		}
		return t.queueSaved(plan, by)
	})
}

func (s *Stack) queue(ctx context.Context, request RequestID, add func(*stackTx) (*jobRow, error)) (job.ID, error) {
	return returning(ctx, s.write, func(t *stackTx) (job.ID, error) {
		return once(t.tx, "queue job "+t.id, request, func() (job.ID, error) {
			if err := t.checkUnheld(); err != nil {
				return 0, err
			}
			return t.queue(func() (*jobRow, error) { return add(t) })
		})
	})
}

func (t *stackTx) queue(add func() (*jobRow, error)) (job.ID, error) {
	if err := t.checkFree(); err != nil {
		return 0, err
	}
	j, err := add()
	if err != nil {
		return 0, err
	}
	if err := t.saveJob(j); err != nil {
		return 0, err
	}
	return j.ID, t.saveStack()
}

// queueWithoutAgents queues a job while the store of agents fails. Only a job that declares a new machine
// needs that store, for the user data, and so only such a one is refused.
func (t *stackTx) queueWithoutAgents(n NewJob, cause error) (*jobRow, error) {
	const countDeclared = `SELECT COUNT(*) FROM declared WHERE stack = $1`
	before, err := one[int](t.tx, countDeclared, t.id)
	if err != nil {
		return nil, err
	}
	j, err := t.queueFresh(n, launch.Controller{})
	if err != nil {
		return nil, err
	}
	after, err := one[int](t.tx, countDeclared, t.id)
	if err != nil {
		return nil, err
	}
	if after > before {
		return nil, errors.Trace(cause)
	}
	return j, nil
}

func (t *stackTx) queueFresh(n NewJob, controller launch.Controller) (*jobRow, error) {
	settings, source, err := t.edited(n.Edit)
	if err != nil {
		return nil, err
	}
	if t.Engine == "" && t.State.Number != 0 {
		// Release 0.1.0 did not note the engine of a state that was pushed.
		current, err := t.state(t.State.Number)
		if err != nil {
			return nil, err
		}
		t.Engine = current.Engine
	}
	j := &jobRow{template: source.id, workdir: source.Workdir, Job: job.Job{
		Requirements: job.Requirements{
			Kind: n.Kind, Tags: settings.Tags, Engine: t.EngineFor(source.Template), RequiredVersion: source.RequiredVersion,
			Workspace: settings.NamedWorkspace(),
		},
		Template: source.Ref, Options: n.Options, CreatedBy: n.By,
	}}
	if n.Kind == job.Destroy {
		current, err := t.state(t.State.Number)
		if err != nil {
			return nil, err
		}
		if len(current.Resources) == 0 && len(current.Outputs) == 0 {
			return j, t.destroyNothing(j, settings)
		}
	}
	if err := t.checkReady(settings, source); err != nil {
		return nil, err
	}
	if err := t.declare(source.Machines, controller); err != nil {
		return nil, err
	}
	if err := t.add(j, settings); err != nil {
		return nil, err
	}
	return j, t.checkWorkspace(j, settings, source)
}

// checkWorkspace tells a job whose template reads a workspace that nobody has chosen. A state that
// was pushed may be from another workspace, so no plan is applied over one without a review.
func (t *stackTx) checkWorkspace(j *jobRow, settings stack.Settings, source templateRow) error {
	if !source.UsesWorkspace || settings.Workspace != "" || settings.Instance != nil {
		return nil
	}
	if j.Kind.Writes() {
		if err := t.checkWorkspaceKnown(settings); err != nil {
			return err
		}
	}
	choose := t.command("set") + " --workspace NAME"
	return t.remark(j, job.Warning, fmt.Sprintf("template %s reads terraform.workspace, which is %q until you choose one with: %s",
		source.Ref, stack.DefaultWorkspace, choose))
}

// checkReady refuses settings with which no engine should be started.
func (t *stackTx) checkReady(settings stack.Settings, source templateRow) error {
	env, err := t.environment(settings)
	if err != nil {
		return err
	}
	if missing := settings.Missing(source.Module, env); len(missing) > 0 {
		wayOut := "by --var or --var-file to: " + t.command("set")
		if settings.Instance != nil {
			wayOut = fmt.Sprintf("with: croft cloud set %s var.%s=VALUE", t.in.Cloud, missing[0])
		}
		if settings.Instance != nil && slices.ContainsFunc(missing, func(name string) bool { return isSensitive(source.Module, name) }) {
			wayOut = "as TF_VAR_NAME in the credential of cloud " + t.in.Cloud + ", since settings are not secret"
		}
		return refuse(errors.NotValid, "template %s needs a value for %s; give it %s", source.Ref, text.Join(missing), wayOut)
	}
	engine := t.EngineFor(source.Template)
	if engine.Version != "" && !source.RequiredVersion.Allows(engine) {
		return refuse(errors.NotValid, "template %s has the required_version %q, which %s does not meet; "+
			"push it again with --engine and --engine-version", source.Ref, source.RequiredVersion, engine)
	}
	if source.Backend != "" && t.State.Number == 0 && !settings.FreshState {
		return refuse(ErrConflict, "template %s keeps its state in a backend of its own (%s), which Croft does not read, so an apply would create everything again; "+
			"bring that state over with: %s FILE; or start from nothing with: %s --fresh-state", source.Ref, source.Backend, t.command("state push"), t.command("set"))
	}
	return nil
}

// add queues a job of the stack. One that writes holds the stack from now on.
func (t *stackTx) add(j *jobRow, settings stack.Settings) error {
	j.model, j.Model, j.stack, j.Stack = t.model, t.in.Name, t.id, t.Name
	j.revision, j.state, j.origin = t.revision, t.State.Number, t.State.Number
	confined, err := t.templateConfined(j.template)
	if err != nil {
		return err
	}
	j.Confined = j.Confined || confined || t.confined
	current, err := t.version(t.State.Number)
	if err != nil {
		return err
	}
	j.Sandbox = t.Sandbox.ForJob(current.Resources > 0)
	if err := t.addJob(j); err != nil {
		return err
	}
	if j.Kind.Writes() {
		t.Job = j.ID
	}
	unrecorded, err := t.unrecorded()
	if err != nil {
		return err
	}
	if len(unrecorded) > 0 {
		warning := fmt.Sprintf("the state lacks %s, which an apply creates again and a destroy leaves; see: %s",
			text.Count(len(unrecorded), "resource"), t.command("show"))
		if err := t.remark(j, job.Warning, warning); err != nil {
			return err
		}
	}
	if err := t.recordSettingChanges(j, settings); err != nil {
		return err
	}
	encoded, _ := json.Marshal(settings) // they have been encoded before
	return t.putPayload(j.ID, settingsPart, encoded)
}

func (t *tx) settingsOf(j *jobRow) (settings stack.Settings, err error) {
	data, err := t.payload(j.ID, settingsPart)
	if err != nil {
		return settings, err
	}
	err = json.Unmarshal(data, &settings)
	return settings, errors.Trace(err)
}

// destroyNothing is the whole of a destroy of an empty state.
func (t *stackTx) destroyNothing(j *jobRow, settings stack.Settings) error {
	if err := t.add(j, settings); err != nil {
		return err
	}
	// A machine whose agent runs is not gone, if the job that made it may yet deliver its state.
	running, err := column[string](t.tx, `SELECT key FROM declared JOIN machines ON model = $2 AND id = machine
		WHERE declared.stack = $1 AND agent_status = $3 AND EXISTS (SELECT 1 FROM jobs WHERE jobs.stack = $1 AND held AND applying)`,
		t.id, t.model, machine.AgentStarted)
	if err != nil {
		return err
	}
	if err := t.dropDeclared(running); err != nil {
		return err
	}
	if len(running) > 0 {
		warning := fmt.Sprintf("machine %s stays: a job that is lost made it, and its agent still runs", text.Join(running))
		if err := t.remark(j, job.Warning, warning); err != nil {
			return err
		}
	}
	if err := t.remark(j, job.Info, "the state is empty, so there is nothing to destroy"); err != nil {
		return err
	}
	j.Started, j.applying = t.now, true
	return t.endDestroy(j)
}

func (t *stackTx) queueSaved(id job.ID, by string) (*jobRow, error) {
	plan, err := t.job(id)
	if err != nil {
		return nil, err
	}
	source, err := t.template(plan.Template)
	if err != nil && !errors.Is(err, errors.NotFound) {
		return nil, err
	}
	stale := func(what string) error {
		return refuse(ErrConflict, "the plan of job %s is stale: %s since it was made; make another with: %s", id, what, t.command("plan"))
	}
	switch {
	case plan.Kind != job.Plan || plan.stack != t.id:
		return nil, refuse(errors.NotValid, "job %s is not a plan of stack %s", id, t.Name)
	case plan.Status != job.Succeeded:
		return nil, refuse(ErrConflict, "job %s has saved no plan; its status is %s", id, plan.Status)
	case plan.appliedBy != 0:
		return nil, refuse(ErrConflict, "the plan of job %s was already applied, by job %s; make another with: %s", id, plan.appliedBy, t.command("plan"))
	case plan.state != t.State.Number:
		return nil, stale("the state has changed")
	case plan.revision != t.revision:
		return nil, stale("the stack's template, variables or other settings have changed, or another job has begun to apply")
	case plan.template != source.id:
		return nil, stale("its template was removed")
	}
	settings, err := t.settingsOf(plan)
	if err != nil {
		return nil, err
	}
	j := &jobRow{template: plan.template, workdir: plan.workdir, Job: job.Job{
		Requirements: plan.Requirements, Template: plan.Template, Options: plan.Options, Changes: plan.Changes, Plan: id, CreatedBy: by,
	}}
	j.Kind = job.Apply
	if plan.Options.Destroy {
		j.Kind = job.Destroy
	}
	if err := t.checkReady(settings, source); err != nil {
		return nil, err
	}
	return j, t.add(j, settings)
}
