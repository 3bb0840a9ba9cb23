package executor

import (
	"context"
	"io/fs"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// errNoOrder says that a job's directory has no order: the job had not begun, or was delivered.
const errNoOrder = errors.ConstError("there is no order")

// resumeJobRunner returns a runner for the job that an earlier run of the executor left in dir.
// Such a job takes no further step. Its engine is interrupted, and what it has done is delivered.
func resumeJobRunner(shared *sharedResources, dir string) (*jobRunner, error) {
	var order job.Order
	err := durable.ReadJSON(filepath.Join(dir, orderFile), &order)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoOrder
	}
	if err != nil {
		return nil, err
	}

	r := newJobRunner(shared, &order)
	r.resumed = true
	r.workspace.Dir = dir

	// The file exists only if the job had ended.
	_ = durable.ReadJSON(filepath.Join(dir, resultFile), &r.result)

	r.leftProcesses, err = r.workspace.Processes()
	if err != nil {
		return nil, err
	}
	r.applyBegun.Store(r.leftApply() != nil)
	r.interrupt(errExecutorDied)
	return r, nil
}

// leftApply returns the apply that the earlier run started, or nil if the job had not got so far.
func (r *jobRunner) leftApply() *terraform.Process {
	for _, process := range r.leftProcesses {
		if process.Step() == terraform.Apply {
			return process
		}
	}
	return nil
}

// awaitLeftProcesses is the work of a resumed job, whose engine may still be running. The job
// succeeds only if the output of its apply shows that the apply has finished without an error.
func (r *jobRunner) awaitLeftProcesses(context.Context) error {
	for _, process := range r.leftProcesses {
		r.supervise(process)
	}
	apply := r.leftApply()
	if apply == nil {
		return errExecutorDied
	}

	// The output is read from its start, since the journal was only in the earlier run's memory.
	output := r.newStepOutput(terraform.Apply)
	output.logIsComplete = r.hasResult()
	if err := apply.Follow(output.handle); err != nil {
		return err
	}
	if !output.applyFinished || output.firstError != "" {
		return errExecutorDied
	}
	return nil
}
