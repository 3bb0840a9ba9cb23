package executor

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// The reasons for which a job is interrupted, besides its own errors. Users see their texts.
const (
	errCanceled        = errors.ConstError("canceled")
	errExecutorStopped = errors.ConstError("canceled, because its executor was stopped")
	errExecutorDied    = errors.ConstError("its executor died before the job ended")
)

// A jobRunner looks after one job, from its order until the controller has acknowledged its result.
type jobRunner struct {
	*sharedResources
	order     *job.Order
	workspace *terraform.Workspace
	log       *jobLog
	progress  applyProgress

	// resumed is set for a job that an earlier run of the executor began. leftProcesses are the
	// engine's processes that the earlier run started.
	resumed       bool
	leftProcesses []*terraform.Process

	// stopPolicy governs all the job's processes. interrupt and kill end its two contexts. Of
	// several calls to interrupt, the first gives the cause.
	stopPolicy terraform.StopPolicy
	interrupt  context.CancelCauseFunc
	kill       context.CancelFunc

	// shutdown ends, by beginShutdown, when the executor is stopping. The job can then wait only a
	// little longer for the controller.
	shutdown      context.Context
	beginShutdown context.CancelFunc

	// supervisors counts the goroutines that wait for the job's processes.
	supervisors sync.WaitGroup

	// engineKilled is set if one of the job's processes had to be killed.
	engineKilled atomic.Bool

	// applyBegun is set from the moment at which the engine may write a state.
	applyBegun atomic.Bool

	// identityLock is held while the job's identity token is being replaced.
	identityLock sync.Mutex

	// result is filled in as the job goes. Its Status is set last, when the job has ended.
	result job.Result
}

func newJobRunner(shared *sharedResources, order *job.Order) *jobRunner {
	r := &jobRunner{
		sharedResources: shared,
		order:           order,
		workspace:       &terraform.Workspace{Run: shared.thisRun, Order: order},
		log:             newJobLog(order.Secrets),
		stopPolicy:      terraform.StopPolicy{ExitTimeout: shared.config.ExitTimeout},
	}

	r.stopPolicy.Interrupt, r.interrupt = context.WithCancelCause(context.Background())
	r.stopPolicy.Kill, r.kill = context.WithCancel(context.Background())
	r.shutdown, r.beginShutdown = context.WithCancel(context.Background())
	return r
}

// stop ends the job early, unless how is job.NoStop.
func (r *jobRunner) stop(how job.Stop, cause error) {
	if how >= job.Kill {
		r.kill()
	}
	if how >= job.Interrupt {
		r.interrupt(cause)
	}
}

// interruptCause returns why the job was first interrupted, or nil if it has not been.
func (r *jobRunner) interruptCause() error {
	return context.Cause(r.stopPolicy.Interrupt)
}

// hasResult reports whether the job has ended, in this run of the executor or in an earlier one.
func (r *jobRunner) hasResult() bool {
	return r.result.Status != ""
}

// run does the job, and delivers its result. A job that cannot even begin has a result too.
func (r *jobRunner) run() {
	err := r.openDirectory()
	r.config.Logger.Infof("job %s: %s", r.order.Job, strings.TrimSpace(string(r.order.Kind)+" "+r.order.Stack))

	reporter := newReporter(r)
	stopUpdates := reporter.startUpdates()
	if err == nil {
		err = r.execute()
	}
	r.recordResult(err)
	stopUpdates()
	reporter.deliverResult()
}

// openDirectory makes the directory of a new job, and opens the job's log there.
func (r *jobRunner) openDirectory() error {
	if !r.resumed {
		dir, err := createJobDir(jobsDirIn(r.config.Dir), r.order)
		r.workspace.Dir = dir
		if err != nil {
			return errors.Annotate(err, "cannot write in the work directory")
		}
	}
	// The log works without its file, so a resumed job is delivered even if the disk is full.
	_ = r.log.openFile(filepath.Join(r.workspace.Dir, logFile))
	return nil
}

// execute does the job's work, and returns once none of the job's processes is left. After an
// error or a panic, an engine that still runs is stopped in order.
func (r *jobRunner) execute() error {
	work := newPipeline(r).run
	if r.resumed {
		work = r.awaitLeftProcesses
	}

	stopRenewing := r.renewIdentity()
	defer stopRenewing()

	err := r.catchPanic(func() error {
		return r.inSpan(r.stopPolicy.Interrupt, "job "+string(r.order.Kind), work,
			attribute.String("croft.job", r.order.Job.String()),
			attribute.String("croft.stack", r.order.Stack),
		)
	})
	if err != nil {
		r.interrupt(err)
	}
	r.supervisors.Wait()
	return err
}

// catchPanic turns a panic into an error, so that a bug fails one job and not the executor.
func (r *jobRunner) catchPanic(work func() error) (err error) {
	defer func() {
		panicked := recover()
		if panicked == nil {
			return
		}
		err = errors.Errorf("the executor has a bug: %v", panicked)
		r.config.Logger.Errorf("job %s: %s", r.order.Job, r.log.mask(fmt.Sprintf("%v\n%s", err, debug.Stack())))
	}()
	return work()
}

// inSpan does some work as a span of the job's trace.
func (r *jobRunner) inSpan(
	ctx context.Context, name string, work func(context.Context) error, attributes ...attribute.KeyValue,
) error {
	ctx, span := r.config.Tracer.Start(ctx, name, trace.WithAttributes(attributes...))
	defer span.End()

	err := work(ctx)
	if err != nil {
		span.SetStatus(codes.Error, text.Line(r.log.mask(err.Error())))
	}
	return err
}

// supervise applies the job's stop policy to a process, in the background.
func (r *jobRunner) supervise(process *terraform.Process) {
	r.supervisors.Go(func() {
		killed := process.Supervise(r.stopPolicy)
		if killed {
			r.engineKilled.Store(true)
		}
	})
}

// recordResult ends the log, and then writes the result of the job's work to disk.
func (r *jobRunner) recordResult(workErr error) {
	if r.hasResult() {
		r.log.close() // An earlier run of the executor has recorded the result, and that stands.
		return
	}

	r.result.Status, r.result.Error = r.describeOutcome(workErr)
	if workErr != nil && r.engineKilled.Load() {
		r.result.Error += "; the engine had to be killed"
	}
	r.log.close()

	if r.workspace.Dir == "" {
		return
	}
	if err := durable.WriteJSON(filepath.Join(r.workspace.Dir, resultFile), r.result); err != nil {
		r.config.Logger.Warningf("job %s: cannot keep its result: %v", r.order.Job, err)
	}
}

// describeOutcome returns the job's status, and the message for a job that has not succeeded.
// An interrupted engine only says that it was interrupted, so the interrupt's cause is given
// instead.
func (r *jobRunner) describeOutcome(workErr error) (job.Status, string) {
	cause := r.interruptCause()
	switch {
	case workErr == nil:
		return job.Succeeded, ""
	case errors.Is(cause, errCanceled), errors.Is(cause, errExecutorStopped):
		return job.Canceled, cause.Error()
	case errors.Is(cause, terraform.ErrDiskFull):
		return job.Failed, cause.Error()
	default:
		return job.Failed, text.Line(r.log.mask(workErr.Error()))
	}
}
