package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchLeases watches all that Leases returns.
func (st *State) WatchLeases() watcher.Notify {
	return st.watch(topic{kind: leasesTopic})
}

// Leases lists the jobs that executors are running.
func (st *State) Leases(ctx context.Context) ([]job.Lease, error) {
	return reads(ctx, st, func(t *tx) ([]job.Lease, error) {
		running, err := t.jobs(`status = $1 AND held`, job.Running)
		if len(running) == 0 {
			return nil, err
		}
		models, err := t.models(`name IS NOT NULL`)
		configs := map[model.UUID]config.Config{"": config.Default()}
		for _, m := range models {
			configs[m.UUID] = m.Config
		}
		leases := make([]job.Lease, len(running))
		for i, j := range running {
			leases[i] = job.Lease{Job: j.ID, Executor: j.Executor, Started: j.Started, Timeout: configs[j.model].JobLostTimeout}
		}
		return leases, err
	})
}

func (t *tx) expire(lease job.Lease) error {
	j, err := t.job(lease.Job)
	if errors.Is(err, errors.NotFound) || (err == nil && (j.Status != job.Running || !j.held)) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.lose(j, fmt.Sprintf("its executor said nothing of it for %v", lease.Timeout))
}

// lose ends a job whose executor may yet deliver it. If it was applying, the
// stack stays locked until then.
func (t *tx) lose(j *jobRow, why string) error {
	if !j.applying {
		if err := t.stop(j, job.Interrupt); err != nil {
			return err
		}
		return t.endAlone(j, job.Lost, why)
	}
	s, err := t.stackOf(j)
	if err != nil {
		return err
	}
	current, err := s.state(s.State.Number)
	if err != nil {
		return err
	}
	if err := s.reconcile(current); err != nil {
		return err
	}
	s.Status = stack.Locked
	if err := t.finish(j, job.Lost, why+"; the stack is locked until that executor delivers its state, or until: "+s.command("unlock")); err != nil {
		return err
	}
	return s.saveStack()
}

// Unlock lets a stack whose job is lost take jobs again, unless that job's executor
// is back and has it in hand. It returns the job, or 0 if the stack was not locked.
func (s *Stack) Unlock(ctx context.Context, inHand func(job.Job) bool) (job.ID, error) {
	return returning(ctx, s.write, func(t *stackTx) (job.ID, error) {
		if t.Status != stack.Locked {
			return 0, t.checkFree()
		}
		j, err := t.job(t.Job)
		if err != nil {
			return 0, err
		}
		if inHand(j.Job) {
			return 0, refuse(ErrConflict, "the executor of job %s is back, and unlocks the stack when its engine ends; end that with: croft job cancel %[1]s", j.ID)
		}
		// If its executor comes back, it must not go on beside the next job.
		if err := t.stop(j, job.Interrupt); err != nil {
			return 0, err
		}
		t.Job, t.Status = 0, stack.Failed
		return j.ID, t.saveStack()
	})
}
