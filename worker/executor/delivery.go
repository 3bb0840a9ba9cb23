package executor

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// deliverResult sends the rest of the job's log, its last state and its result. It waits for the
// controller for as long as the executor runs. It then removes the job's directory, unless that may
// have a state that the controller lacks.
func (r *reporter) deliverResult() {
	ctx, cancel := withShutdownGrace(r.runner.shutdown)
	defer cancel()

	result := r.runner.result
	if err := r.loadFinalState(); err != nil {
		result = r.undeliverableResult(err)
	}
	err := r.runner.catchPanic(func() error { return r.sendFinalReports(ctx, result) })

	if isRefusal(err) {
		// The controller will never take the state or the result, so it is only told why.
		r.unsentState = nil
		result = r.undeliverableResult(err)
		err = r.runner.catchPanic(func() error { return r.sendFinalReports(ctx, result) })
	}
	r.removeOrKeepDirectory(result, err)
}

// loadFinalState reads the state that the engine has left, if the job has begun to apply. An error
// means that the job may have changed resources of which no state can be delivered.
func (r *reporter) loadFinalState() error {
	runner := r.runner
	if !runner.applyBegun.Load() {
		return nil
	}
	err := r.loadState()
	if err == nil {
		return nil
	}

	if runner.workspace.DiskFull() || errors.Is(runner.interruptCause(), terraform.ErrDiskFull) {
		return errors.Annotate(err, terraform.ErrDiskFull.Error())
	}
	if errors.Is(err, terraform.ErrIncompleteState) && runner.engineKilled.Load() {
		// The engine's output is complete, so the journal has all that the last complete state
		// lacks.
		runner.log.addf(job.Warning, "the engine was killed while it wrote its state, so the one before stands")
		return nil
	}
	return err
}

// undeliverableResult stands in for a result or a state that cannot be delivered. A job that may
// have changed anything is lost, so that its stack stays locked until somebody has looked.
func (r *reporter) undeliverableResult(cause error) job.Result {
	reason := r.runner.log.mask(cause.Error())
	if !r.runner.applyBegun.Load() {
		return job.Result{Status: job.Failed, Error: "cannot deliver the result: " + reason}
	}
	return job.Result{
		Status: job.Lost,
		Error: fmt.Sprintf("cannot deliver its state: %s; what the engine left is kept in %s on %s",
			reason, r.runner.workspace.Dir, r.runner.config.Host),
	}
}

// sendFinalReports sends all that is unsent. The last report carries the state and the result.
func (r *reporter) sendFinalReports(ctx context.Context, result job.Result) error {
	for {
		report, more := r.nextReport()
		if !more {
			report.State = r.unsentState
			report.Result = &result
		}
		err := retryWhileAway(ctx, func(ctx context.Context) error { return r.send(ctx, report) })
		if err != nil {
			return err
		}
		if !more {
			return nil
		}
	}
}

// removeOrKeepDirectory logs how the delivery of a result has ended, and removes the job's
// directory if nothing in it can be needed any more.
func (r *reporter) removeOrKeepDirectory(result job.Result, deliveryErr error) {
	id := r.runner.order.Job
	dir := r.runner.workspace.Dir
	logger := r.runner.config.Logger

	switch {
	case deliveryErr == nil && result.Status == job.Lost:
		// The result's error sends the user to the directory, so that stays.
		logger.Errorf("job %s: %s", id, result.Error)
	case deliveryErr == nil:
		logger.Infof("job %s: %s", id, result.Status)
		removeJobDir(dir, logger)
	case errors.Is(deliveryErr, errors.Unauthorized) && !r.runner.applyBegun.Load():
		// The controller does not know the job, and the job has changed nothing.
		logger.Warningf("job %s: %v", id, deliveryErr)
		removeJobDir(dir, logger)
	default:
		logger.Errorf("job %s: cannot deliver it: %v; it is kept in %s, and the next start tries again",
			id, deliveryErr, dir)
	}
}
