package executor

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// Why an operation is stopped.
const (
	errCanceled = errors.ConstError("canceled")
	errLeaving  = errors.ConstError("canceled, because its executor was stopped")
	errDied     = errors.ConstError("its executor died before the job ended")
)

// An operation is one job, from its order to the acknowledgement of its result.
type operation struct {
	*means
	order     *job.Order
	workspace *terraform.Workspace
	record    *record

	stopper   terraform.Stopper
	interrupt context.CancelCauseFunc
	kill      context.CancelFunc

	// hurried ends when the executor is leaving, and cannot wait for the controller.
	hurried context.Context
	hurry   context.CancelFunc

	// processes are the supervisors of the engine's commands.
	processes sync.WaitGroup
	killed    atomic.Bool

	// applying is set once the engine may write a state.
	applying atomic.Bool

	// left are the processes that an earlier run started.
	left []*terraform.Process

	// result is filled in as the job goes.
	result job.Result
}

func (m *means) newOperation(order *job.Order) *operation {
	op := &operation{
		means: m, order: order, record: newRecord(order.Secrets),
		workspace: &terraform.Workspace{Host: m.host, Order: order}, stopper: terraform.Stopper{Timeout: m.config.ExitTimeout},
	}
	op.stopper.Interrupt, op.interrupt = context.WithCancelCause(context.Background())
	op.stopper.Kill, op.kill = context.WithCancel(context.Background())
	op.hurried, op.hurry = context.WithCancel(context.Background())
	return op
}

// errNoOrder is for the directory of a job that had not begun, or was delivered.
const errNoOrder = errors.ConstError("there is no order")

// reopen returns the operation of a job that an earlier run left.
func (m *means) reopen(dir string) (*operation, error) {
	var order job.Order
	err := readJSON(dir, orderFile, &order)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoOrder
	}
	if err != nil {
		return nil, err
	}
	op := m.newOperation(&order)
	op.workspace.Dir = dir
	_ = readJSON(dir, resultFile, &op.result) // it has none unless it had ended
	op.left, err = op.workspace.Processes()
	op.applying.Store(slices.ContainsFunc(op.left, func(p *terraform.Process) bool { return p.Step() == terraform.Apply }))
	op.interrupt(errDied)
	return op, err
}

func (op *operation) stop(how job.Stop, why error) {
	if how >= job.Kill {
		op.kill()
	}
	if how >= job.Interrupt {
		op.interrupt(why)
	}
}

func (op *operation) run() {
	work := op.takeUp
	var err error
	if op.workspace.Dir == "" {
		work = op.perform
		op.workspace.Dir, err = createDir(filepath.Join(op.config.Dir, jobsDir), op.order)
	}
	if err == nil {
		// A job that is taken up is delivered even if the disk is full.
		_ = op.record.open(op.workspace.Dir)
	}
	op.config.Logger.Infof("job %s: %s", op.order.Job, strings.TrimSpace(string(op.order.Kind)+" "+op.order.Stack))

	courier := &courier{op: op, reported: time.Now(), stateSum: readBasis(op.workspace.Dir)}
	stopUpdates := courier.update()
	if err = errors.Annotate(err, "cannot write in the work directory"); err == nil {
		err = op.attempt(work)
	}
	op.conclude(err)
	stopUpdates()
	courier.deliver()
}

// attempt does the job's work. A panic fails the job, whose engine is then stopped
// in order.
func (op *operation) attempt(work func(context.Context) error) error {
	err := op.contain(func() error {
		return op.span(op.stopper.Interrupt, "job "+string(op.order.Kind), work,
			attribute.String("croft.job", op.order.Job.String()), attribute.String("croft.stack", op.order.Stack))
	})
	if err != nil {
		op.interrupt(err)
	}
	op.processes.Wait()
	return err
}

func (op *operation) contain(fn func() error) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = errors.Errorf("the executor has a bug: %v", panicked)
			op.config.Logger.Errorf("job %s: %s", op.order.Job, op.record.mask(fmt.Sprintf("%v\n%s", err, debug.Stack())))
		}
	}()
	return fn()
}

func (op *operation) span(ctx context.Context, name string, work func(context.Context) error, attributes ...attribute.KeyValue) error {
	ctx, span := op.config.Tracer.Start(ctx, name, trace.WithAttributes(attributes...))
	defer span.End()
	err := work(ctx)
	if err != nil {
		span.SetStatus(codes.Error, text.Line(op.record.mask(err.Error())))
	}
	return err
}

// conclude ends the log, and has the result on disk.
func (op *operation) conclude(err error) {
	if op.result.Status != "" {
		op.record.close() // an earlier run got this far
		return
	}
	switch cause := context.Cause(op.stopper.Interrupt); {
	case err == nil:
		op.result.Status = job.Succeeded
	case errors.Is(cause, errCanceled) || errors.Is(cause, errLeaving):
		op.result.Status, op.result.Error = job.Canceled, cause.Error()
	case errors.Is(cause, terraform.ErrDiskFull):
		op.result.Status, op.result.Error = job.Failed, cause.Error()
	default:
		op.result.Status, op.result.Error = job.Failed, text.Line(op.record.mask(err.Error()))
	}
	if op.killed.Load() && err != nil {
		op.result.Error += "; the engine had to be killed"
	}
	op.record.close()
	if op.workspace.Dir == "" {
		return
	}
	if err := durable.WriteJSON(filepath.Join(op.workspace.Dir, resultFile), op.result); err != nil {
		op.config.Logger.Warningf("job %s: cannot keep its result: %v", op.order.Job, err)
	}
}

func (op *operation) supervise(p *terraform.Process) {
	op.processes.Go(func() {
		if p.Supervise(op.stopper) {
			op.killed.Store(true)
		}
	})
}

// takeUp ends a job that an earlier run left. Its engine may still be running.
func (op *operation) takeUp(context.Context) error {
	output := &reader{record: op.record, step: terraform.Apply, silent: op.result.Status != ""}
	for _, p := range op.left {
		op.supervise(p)
	}
	for _, p := range op.left {
		if p.Step() != terraform.Apply {
			continue
		}
		if err := p.Follow(output.read); err != nil {
			return err
		}
	}
	if output.applied && output.failure == "" {
		return nil
	}
	return errDied
}
