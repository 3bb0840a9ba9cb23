package state

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/internal/watcher"
)

// A job is lost when its executor falls silent, or restarts without a trace of it. That executor may
// yet deliver the job. If the job was applying, its stack stays locked until then, or until a user
// unlocks it.

// WatchLeases watches all that Leases returns.
func (st *State) WatchLeases() watcher.Notify {
	return st.db.Watch(controllerTopic(leasesTopic))
}

// Leases lists the jobs that executors are running, each with the time-out of its model.
func (st *State) Leases(ctx context.Context) ([]job.Lease, error) {
	return withResult(ctx, st.read, func(t *tx) ([]job.Lease, error) {
		running, err := t.jobsWhere(`status = $1 AND held`, job.Running)
		if err != nil || len(running) == 0 {
			return nil, err
		}
		models, err := t.modelsWhere(notDead)
		if err != nil {
			return nil, err
		}

		// An import has no model, and so has the default.
		timeouts := map[model.UUID]time.Duration{"": config.Default().JobLostTimeout}
		for _, m := range models {
			timeouts[m.UUID] = m.Config.JobLostTimeout
		}
		leases := make([]job.Lease, len(running))
		for i, j := range running {
			leases[i] = job.Lease{Job: j.ID, Executor: j.Executor, Started: j.Started, Timeout: timeouts[j.modelUUID]}
		}
		return leases, nil
	})
}

// Expire gives up a job whose lease has run out, unless its executor has finished with it meanwhile.
func (term *Term) Expire(ctx context.Context, lease job.Lease) error {
	return term.write(ctx, func(t *tx) error {
		j, err := t.findJob(lease.Job)
		if err != nil {
			return err
		}
		if j == nil || !j.Allows(job.ExecutorLost) {
			return nil
		}
		return t.loseJob(j, fmt.Sprintf("its executor said nothing of it for %v", lease.Timeout))
	})
}

// NoteExecutorConnected is called when an executor connects. It gives up the jobs that an earlier run of that
// executor had claimed, and of which this run has found no trace.
func (st *State) NoteExecutorConnected(ctx context.Context, executor job.Executor) error {
	findForgotten := func(t *tx) ([]jobRow, error) {
		claimedEarlier, err := t.jobsWhere(`executor = $1 AND held AND status = $2 AND run <> $3`,
			executor.ID(), job.Running, executor.Run)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(claimedEarlier, func(j jobRow) bool { return slices.Contains(executor.Jobs, j.ID) }), nil
	}

	// There seldom is such a job, so a read comes first.
	forgotten, err := withResult(ctx, st.read, findForgotten)
	if err != nil || len(forgotten) == 0 {
		return err
	}
	return st.write(ctx, func(t *tx) error {
		forgotten, err := findForgotten(t)
		if err != nil {
			return err
		}
		for i := range forgotten {
			if err := t.loseJob(&forgotten[i], "its executor restarted, and has no trace of it"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) loseJob(j *jobRow, reason string) error {
	if !j.Applying {
		return t.advanceJob(j, job.Change{Event: job.ExecutorLost, Reason: reason})
	}
	s, err := t.stackOfJob(j)
	if err != nil {
		return err
	}

	// The job's journal is shown from now on, so it must have only what its last state lacks.
	current, err := s.currentState()
	if err != nil {
		return err
	}
	if err := s.dropRecordedFromJournal(current); err != nil {
		return err
	}

	reason += "; the stack is locked until that executor delivers its state, or until: " + s.command("unlock")
	if err := s.advanceOwnJob(j, job.Change{Event: job.ExecutorLost, Reason: reason}); err != nil {
		return err
	}
	return s.saveStack()
}

// Unlocked says whose hold on a stack was ended. It is zero if the stack was not locked.
type Unlocked struct {
	LostJob job.ID
	Lock    stack.Lock
}

// Unlock breaks a user's lock, or lets a stack whose job is lost take jobs again. It refuses if
// executorIsBack reports that the job's executor is connected and has the job.
func (s *Stack) Unlock(ctx context.Context, executorIsBack func(job.Job) bool) (Unlocked, error) {
	return withResult(ctx, s.write, func(t *stackTx) (Unlocked, error) {
		if broken := t.Lock; broken.Held() {
			t.actor.addAuditDetail("held-by=" + broken.By)
			return Unlocked{Lock: broken}, t.breakLock()
		}
		lost, err := t.giveUpLostJob(executorIsBack)
		return Unlocked{LostJob: lost}, err
	})
}

func (t *stackTx) giveUpLostJob(executorIsBack func(job.Job) bool) (job.ID, error) {
	if t.Status != stack.Locked {
		return 0, t.checkNotBusy()
	}
	j, err := t.requireJob(t.Job)
	if err != nil {
		return 0, err
	}
	if executorIsBack(j.Job) {
		return 0, refuse(ErrConflict, "the executor of job %s is back, and unlocks the stack when its engine ends; "+
			"end that with: croft job cancel %[1]s", j.ID)
	}
	if err := t.advanceOwnJob(j, job.Change{Event: job.Unlocked}); err != nil {
		return 0, err
	}
	// Whoever queued these did not know that the state would lack what the lost job has made.
	reason := fmt.Sprintf("the state of job %s was given up while this job waited; see: %s", j.ID, t.command("show"))
	if err := t.concludeJobsWhere(job.Failed, reason, `waiting`); err != nil {
		return 0, err
	}
	return j.ID, t.saveStack()
}
