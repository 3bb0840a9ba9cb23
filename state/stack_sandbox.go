package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state/internal/store"
)

// SetSandbox records an admin's choice for the named stacks and, with allUndecided, for every stack
// that waits for one. It returns the names of those stacks. A stack may be busy, or be the instance
// of a machine.
func (m *Model) SetSandbox(ctx context.Context, names []string, allUndecided bool, choice job.SandboxChoice) ([]string, error) {
	if choice != job.SandboxOn && choice != job.SandboxOff {
		return nil, refuse(errors.NotValid, "a stack's sandbox is on or off, not %q", choice)
	}
	return withResult(ctx, m.write, func(t *modelTx) ([]string, error) {
		chosen := sortedUnique(names)
		if allUndecided {
			undecided, err := store.Values[string](t, `SELECT name FROM stacks WHERE model = $1 AND sandbox = $2 ORDER BY name`,
				t.UUID, job.SandboxUndecided)
			if err != nil {
				return nil, err
			}
			alreadyNamed := func(name string) bool { return slices.Contains(names, name) }
			chosen = append(chosen, slices.DeleteFunc(undecided, alreadyNamed)...)
		}

		for _, name := range chosen {
			s, err := t.requireStack(name)
			if err != nil {
				return nil, err
			}
			if err := s.setSandbox(choice); err != nil {
				return nil, err
			}
		}
		return chosen, nil
	})
}

// setSandbox also gives the choice to the stack's pending jobs, which may have been waiting for it.
func (t *stackTx) setSandbox(choice job.SandboxChoice) error {
	pending, err := t.jobsWhere(`stack = $1 AND status = $2`, t.id, job.Pending)
	if err != nil {
		return err
	}
	for i := range pending {
		pending[i].Sandbox = choice
		if err := t.saveJob(&pending[i]); err != nil {
			return err
		}
	}
	t.Notify(controllerTopic(queueTopic))

	t.Sandbox = choice
	return t.saveStack()
}

// checkPlanSuitsSandboxChoice refuses to apply a plan that was made in a sandbox, if an admin has
// since said that the stack needs its host. Such a plan has found the resources on that host gone,
// and would only forget them.
func (t *stackTx) checkPlanSuitsSandboxChoice(j *jobRow) error {
	if t.Sandbox != job.SandboxOff {
		return nil
	}
	sandboxed, err := store.Value[bool](t, `SELECT TRUE FROM jobs WHERE id IN ($1, $2) AND sandboxed LIMIT 1`, j.ID, j.Plan)
	if err != nil || !sandboxed {
		return err
	}
	return refuse(ErrConflict, "job %s, or its plan, began in a sandbox, "+
		"and an admin has since chosen that stack %s runs without one; make another plan with: %s",
		j.ID, t.Name, t.command("plan"))
}

// undecideSandboxUnlessWrittenInOne has an admin choose again before a version of the state is used,
// unless that version was pushed, or was written in a sandbox. A job that is no longer on record
// may have had none.
func (t *stackTx) undecideSandboxUnlessWrittenInOne(number int) error {
	version, err := t.stateVersion(number)
	if err != nil {
		return err
	}
	if version.Job == 0 {
		return nil
	}
	sandboxed, err := store.Value[bool](t, `SELECT sandboxed FROM jobs WHERE id = $1`, version.Job)
	if err != nil {
		return err
	}
	if !sandboxed {
		t.Sandbox = t.Sandbox.AfterApply(false)
	}
	return nil
}

// FailUndecidedJobs fails the pending jobs that only an admin's choice about the sandbox could get
// going, so that whoever waits for one is told. It must be given all the executors that are connected.
func (st *State) FailUndecidedJobs(ctx context.Context, connected []job.Executor) error {
	findStuck := func(t *tx) ([]jobRow, error) { return t.jobsNeedingSandboxChoice(connected) }

	// Executors ask often, and there is seldom such a job, so a read comes first.
	stuck, err := withResult(ctx, st.read, findStuck)
	if err != nil || len(stuck) == 0 {
		return err
	}
	return st.write(ctx, func(t *tx) error {
		stuck, err := findStuck(t)
		if err != nil {
			return err
		}
		for i := range stuck {
			failure := job.Change{Event: job.Concluded, Outcome: job.Failed, Reason: stuck[i].WhyNotSandboxed()}
			if err := t.advanceJob(&stuck[i], failure); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) jobsNeedingSandboxChoice(connected []job.Executor) ([]jobRow, error) {
	undecided, err := t.jobsWhere(`status = $1 AND sandbox = $2`, job.Pending, job.SandboxUndecided)
	if err != nil {
		return nil, err
	}
	var stuck []jobRow
	for _, j := range undecided {
		lastApplier, err := store.Value[job.ExecutorID](t,
			`SELECT executor FROM jobs WHERE stack = $1 AND applying AND executor <> '' ORDER BY id DESC LIMIT 1`, j.stackID)
		if err != nil {
			return nil, err
		}
		if j.NeedsSandboxChoice(connected, lastApplier) {
			stuck = append(stuck, j)
		}
	}
	return stuck, nil
}
