package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
)

// SetSandbox records an admin's choice for some stacks and, with undecided, for all that wait for
// one. It returns their names. A stack may be busy, or the instance of a machine.
func (m *Model) SetSandbox(ctx context.Context, names []string, undecided bool, choice job.SandboxChoice) ([]string, error) {
	if choice != job.SandboxOn && choice != job.SandboxOff {
		return nil, refuse(errors.NotValid, "a stack's sandbox is on or off, not %q", choice)
	}
	return returning(ctx, m.write, func(t *modelTx) (chosen []string, err error) {
		choose := func(s *stackTx) error {
			chosen = append(chosen, s.Name)
			return s.setSandbox(choice)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			s, err := t.stack(name)
			if err != nil {
				return nil, err
			}
			if err := choose(s); err != nil {
				return nil, err
			}
		}
		if !undecided {
			return chosen, nil
		}
		err = t.eachStack(func(s *stackTx) error {
			if s.Sandbox != job.SandboxUndecided {
				return nil
			}
			return choose(s)
		})
		return chosen, err
	})
}

func (t *stackTx) setSandbox(choice job.SandboxChoice) error {
	t.Sandbox = choice
	pending, err := t.jobs(`stack = $1 AND status = $2`, t.id, job.Pending)
	if err != nil {
		return err
	}
	for i := range pending {
		pending[i].Sandbox = choice
		if err := t.saveJob(&pending[i]); err != nil {
			return err
		}
	}
	t.notify(topic{kind: queueTopic})
	return t.saveStack()
}

// checkSandbox refuses to apply a plan that was made in a sandbox, if an admin has since said that the stack
// needs its host. Such a plan has found the resources there gone, and would only forget them.
func (t *stackTx) checkSandbox(j *jobRow) error {
	if t.Sandbox != job.SandboxOff {
		return nil
	}
	sandboxed, err := one[bool](t.tx, `SELECT TRUE FROM jobs WHERE id IN ($1, $2) AND sandboxed LIMIT 1`, j.ID, j.Plan)
	if err != nil || !sandboxed {
		return err
	}
	return refuse(ErrConflict, "job %s, or its plan, began in a sandbox, and an admin has since chosen that stack %s runs without one; "+
		"make another plan with: %s", j.ID, t.Name, t.command("plan"))
}

// doubtSandbox has an admin choose again, unless a version of the state was pushed, or written in a sandbox.
// A job that is no longer kept may have had none.
func (t *stackTx) doubtSandbox(number int) error {
	version, err := t.version(number)
	if err != nil || version.Job == 0 {
		return err
	}
	sandboxed, err := one[bool](t.tx, `SELECT sandboxed FROM jobs WHERE id = $1`, version.Job)
	if err != nil || sandboxed {
		return err
	}
	t.Sandbox = t.Sandbox.AfterApply(sandboxed)
	return nil
}

// FailUndecidedJobs fails the pending jobs that only an admin's choice about the sandbox could get
// going, so that whoever waits for one is told. Connected are all the executors that there are.
func (st *State) FailUndecidedJobs(ctx context.Context, connected []job.Executor) error {
	// Executors ask often, and there is seldom such a job, so this spares the write.
	stuck, err := reads(ctx, st, func(t *tx) ([]jobRow, error) { return t.undecidedJobs(connected) })
	if err != nil || len(stuck) == 0 {
		return err
	}
	return st.write(ctx, func(t *tx) error {
		stuck, err := t.undecidedJobs(connected)
		if err != nil {
			return err
		}
		for i := range stuck {
			if err := t.endAlone(&stuck[i], job.Failed, stuck[i].WhyNotSandboxed()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) undecidedJobs(connected []job.Executor) ([]jobRow, error) {
	pending, err := t.jobs(`status = $1 AND sandbox = $2`, job.Pending, job.SandboxUndecided)
	if err != nil {
		return nil, err
	}
	var stuck []jobRow
	for _, j := range pending {
		lastApplier, err := one[job.ExecutorID](t,
			`SELECT executor FROM jobs WHERE stack = $1 AND applying AND executor <> '' ORDER BY id DESC LIMIT 1`, j.stack)
		if err != nil {
			return nil, err
		}
		if j.NeedsSandboxChoice(connected, lastApplier) {
			stuck = append(stuck, j)
		}
	}
	return stuck, nil
}
