package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// NewJob asks for a plan, an apply or a destroy.
type NewJob struct {
	Kind    job.Kind
	Options job.Options

	// Edit changes the settings for this job. They become the stack's when the job, or its plan, is applied.
	Edit stack.Edit

	// By is the name of the user who asks.
	By string
}

// normalized makes the kind and the options agree: an apply with the option Destroy is a destroy.
func (n NewJob) normalized() NewJob {
	if n.Kind == job.Destroy {
		n.Options.Destroy = true
	}
	if n.Kind == job.Apply && n.Options.Destroy {
		n.Kind = job.Destroy
	}
	return n
}

// An agentSource is where the machines that a job declares get their agents.
type agentSource struct {
	controller launch.Controller

	// err says why the store of agent binaries cannot be used. Only a job that declares a new machine
	// needs that store, for the user data, and so only such a job is refused.
	err error
}

// Queue queues a job that makes its own plan.
func (s *Stack) Queue(ctx context.Context, request RequestID, wanted NewJob) (job.ID, error) {
	wanted = wanted.normalized()
	if err := wanted.Options.Validate(); err != nil {
		return 0, invalid(err)
	}
	discovery, discoveryErr := s.model.st.Discovery()
	agents := agentSource{controller: discovery.Controller, err: discoveryErr}

	return s.queueOnce(ctx, request, wanted.Kind, func(t *stackTx) (job.ID, error) {
		return t.queueWithOwnPlan(wanted, agents)
	})
}

// QueuePlan queues a job that applies a saved plan. By is the name of the user who asks.
func (s *Stack) QueuePlan(ctx context.Context, request RequestID, plan job.ID, by string) (job.ID, error) {
	return s.queueOnce(ctx, request, job.Apply, func(t *stackTx) (job.ID, error) {
		return t.queueSavedPlan(plan, by)
	})
}

// queueOnce calls queue, unless the request is a repeat, or a user may not give the stack such a job now.
func (s *Stack) queueOnce(ctx context.Context, request RequestID, kind job.Kind, queue func(*stackTx) (job.ID, error)) (job.ID, error) {
	return withResult(ctx, s.write, func(t *stackTx) (job.ID, error) {
		return oncePerRequest(t.tx, "queue job "+t.id, request, func() (job.ID, error) {
			if err := t.checkNotMachinesInstance(); err != nil {
				return 0, err
			}
			if err := t.checkNotBusy(); err != nil {
				return 0, err
			}
			if kind != job.Plan {
				if err := t.model.checkResumed(); err != nil {
					return 0, err
				}
			}
			return queue(t)
		})
	})
}

// queueWithOwnPlan queues a job of a stack that is not busy, and saves the stack.
func (t *stackTx) queueWithOwnPlan(wanted NewJob, agents agentSource) (job.ID, error) {
	settings, source, err := t.previewEdit(wanted.Edit)
	if err != nil {
		return 0, err
	}
	t.confineIfOperatorSetsEnv(wanted.Edit)
	if err := t.learnEngineFromState(); err != nil {
		return 0, err
	}

	j := &jobRow{templateID: source.importJob, workdir: source.Workdir}
	j.Requirements = job.Requirements{
		Kind:            wanted.Kind,
		Tags:            settings.Tags,
		Engine:          t.EngineFor(source.Template),
		RequiredVersion: source.RequiredVersion,
		Workspace:       settings.NamedWorkspace(),
	}
	j.Template = source.Ref
	j.Options = wanted.Options
	j.CreatedBy = wanted.By

	nothingToDo, err := t.isDestroyOfEmptyState(j)
	if err != nil {
		return 0, err
	}
	if nothingToDo {
		return t.destroyEmptyState(j, settings)
	}

	if err := t.checkCanRunEngine(settings, source); err != nil {
		return 0, err
	}
	if err := t.declareNewMachines(source.Machines, agents); err != nil {
		return 0, err
	}
	if err := t.addJob(j, settings); err != nil {
		return 0, err
	}
	if err := t.checkUnchosenWorkspace(j, settings, source); err != nil {
		return 0, err
	}
	return j.ID, t.saveJobAndStack(j)
}

// learnEngineFromState gives a stack the engine that wrote its state, if it does not know that one.
// Release 0.1.0 did not note the engine of a state that was pushed.
func (t *stackTx) learnEngineFromState() error {
	if t.Engine != "" || t.State.Number == 0 {
		return nil
	}
	current, err := t.currentState()
	if err != nil {
		return err
	}
	t.Engine = current.Engine
	return nil
}

func (t *stackTx) declareNewMachines(keys []string, agents agentSource) error {
	newKeys, err := t.undeclaredKeys(keys)
	if err != nil || len(newKeys) == 0 {
		return err
	}
	if agents.err != nil {
		return errors.Trace(agents.err)
	}
	return t.addDeclarations(newKeys, agents.controller)
}

// queueSavedPlan queues a job that applies the saved plan of another, and saves the stack.
func (t *stackTx) queueSavedPlan(planID job.ID, by string) (job.ID, error) {
	plan, err := t.requireJob(planID)
	if err != nil {
		return 0, err
	}
	source, err := t.templateAt(plan.Template)
	if err != nil && !isNotFound(err) {
		return 0, err
	}
	if err := t.checkPlanCanBeApplied(plan, source); err != nil {
		return 0, err
	}
	settings, err := t.settingsOfJob(plan)
	if err != nil {
		return 0, err
	}
	if err := t.checkCanRunEngine(settings, source); err != nil {
		return 0, err
	}

	j := &jobRow{templateID: plan.templateID, workdir: plan.workdir}
	j.Requirements = plan.Requirements
	j.Kind = job.Apply
	if plan.Options.Destroy {
		j.Kind = job.Destroy
	}
	j.Template = plan.Template
	j.Options = plan.Options
	j.Changes = plan.Changes
	j.Plan = planID
	j.CreatedBy = by
	if err := t.addJob(j, settings); err != nil {
		return 0, err
	}
	return j.ID, t.saveJobAndStack(j)
}

// addJob puts a job of the stack in the queue, with the settings that it runs with. A job that
// writes holds the stack from now on. The caller saves both.
func (t *stackTx) addJob(j *jobRow, settings stack.Settings) error {
	j.modelUUID = t.modelUUID
	j.Model = t.model.Name
	j.stackID = t.id
	j.Stack = t.Name
	j.stackRevision = t.revision
	j.stateVersion = t.State.Number
	j.originalStateVersion = t.State.Number

	byOperator, err := t.pushedByOperator(j.templateID)
	if err != nil {
		return err
	}
	j.Confined = j.Confined || byOperator || t.confined

	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return err
	}
	j.Sandbox = t.Sandbox.ForJob(current.Resources > 0)

	if err := t.insertJob(j); err != nil {
		return err
	}
	if j.Kind.Writes() {
		t.Job = j.ID
	}
	if err := t.warnOfUnrecordedResources(j); err != nil {
		return err
	}
	if err := t.saveSettingChanges(j, settings); err != nil {
		return err
	}
	return t.saveJSONPayload(j.ID, settingsPayload, settings)
}

func (t *stackTx) warnOfUnrecordedResources(j *jobRow) error {
	unrecorded, err := t.unrecordedResources()
	if err != nil || len(unrecorded) == 0 {
		return err
	}
	return t.logToJob(j, job.Warning, fmt.Sprintf("the state lacks %s, which an apply creates again and a destroy leaves; see: %s",
		text.Count(len(unrecorded), "resource"), t.command("show")))
}

func (t *stackTx) saveJobAndStack(j *jobRow) error {
	if err := t.saveJob(j); err != nil {
		return err
	}
	return t.saveStack()
}

func (t *stackTx) isDestroyOfEmptyState(j *jobRow) (bool, error) {
	if j.Kind != job.Destroy {
		return false, nil
	}
	current, err := t.currentState()
	if err != nil {
		return false, err
	}
	return len(current.Resources) == 0 && len(current.Outputs) == 0, nil
}

// destroyEmptyState is the whole of a destroy that has nothing to destroy. The controller plays the
// executor's part, so that such a job ends even if no executor could run the template.
func (t *stackTx) destroyEmptyState(j *jobRow, settings stack.Settings) (job.ID, error) {
	if err := t.addJob(j, settings); err != nil {
		return 0, err
	}
	if err := t.removeMachinesOfEmptyState(j); err != nil {
		return 0, err
	}
	if err := t.logToJob(j, job.Info, "the state is empty, so there is nothing to destroy"); err != nil {
		return 0, err
	}

	for _, event := range []job.Event{job.Claimed, job.ApplyBegun} {
		if err := t.advanceOwnJob(j, job.Change{Event: event}); err != nil {
			return 0, err
		}
	}
	if err := t.endDestroy(j); err != nil {
		return 0, err
	}
	return j.ID, t.saveStack()
}

// removeMachinesOfEmptyState removes the stack's machines, except those that a lost job may have made.
// Such a machine's agent runs, and that job may yet deliver the state that has it.
func (t *stackTx) removeMachinesOfEmptyState(j *jobRow) error {
	running, err := store.Values[string](t, `SELECT key FROM declared JOIN machines ON model = $2 AND id = machine
		WHERE declared.stack = $1 AND agent_status = $3
		AND EXISTS (SELECT 1 FROM jobs WHERE jobs.stack = $1 AND held AND applying)`,
		t.id, t.modelUUID, machine.AgentStarted)
	if err != nil {
		return err
	}
	if err := t.removeDeclaredExcept(running); err != nil {
		return err
	}
	if len(running) == 0 {
		return nil
	}
	return t.logToJob(j, job.Warning,
		fmt.Sprintf("machine %s stays: a job that is lost made it, and its agent still runs", text.Join(running)))
}
