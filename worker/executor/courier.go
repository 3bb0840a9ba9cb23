package executor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/internal/terraform"
)

const (
	// reportPause is how often a job that is running reports what is new. Each
	// report is a commit on the controller.
	reportPause = 300 * time.Millisecond

	// askPause is how often a quiet job reports while its executor has no stream,
	// to hear whether it is to stop.
	askPause = 3 * time.Second
)

// A courier takes an operation's record, its states and its result to the controller.
type courier struct {
	op       *operation
	reported time.Time
	percent  int

	// failure is why the last report failed, so that the same cause is logged once.
	failure string

	// state is the newest whole one that the controller does not have. The last
	// whole one that was read has that checksum, and was written at that time.
	state     []byte
	stateSum  [sha256.Size]byte
	stateTime time.Time
}

// update reports on the job as it goes, until stop is called. A report that fails
// is made up for by the next, or by deliver.
func (c *courier) update() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-time.After(reportPause):
			case <-ctx.Done():
				return
			}
			if err := c.op.contain(func() error { return persist(ctx, c.sendUpdate) }); errors.Is(err, errors.Unauthorized) {
				c.op.interrupt(err)
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (c *courier) sendUpdate(ctx context.Context) error {
	if written := c.op.workspace.StateTime(); c.op.applying.Load() && !written.Equal(c.stateTime) && c.readState() == nil {
		c.stateTime = written
	}
	for {
		report, more := c.op.record.next()
		report.State = c.state
		stale := len(report.Lines) == 0 && len(report.Journal) == 0 && report.State == nil && report.Percent == c.percent
		if stale && (c.op.connected.Load() || time.Since(c.reported) < askPause) {
			return nil
		}
		if err := c.send(ctx, report); err != nil || !more {
			return err
		}
	}
}

func (c *courier) readState() error {
	state, err := c.op.workspace.State()
	if sum := sha256.Sum256(state.File); err == nil && sum != c.stateSum {
		c.state, c.stateSum = state.File, sum
	}
	return err
}

func (c *courier) send(ctx context.Context, report job.Report) error {
	stop, err := c.op.config.Backend.Report(ctx, c.op.order.Pass, report)
	if isRefusal(err) && len(report.Journal) > 0 {
		// The journal only names what a state may lack, and must not keep the state itself from the controller.
		refusal, withoutJournal := err, report
		withoutJournal.Journal = nil
		if stop, err = c.op.config.Backend.Report(ctx, c.op.order.Pass, withoutJournal); err == nil {
			c.op.record.notef(job.Warning, "the controller cannot note %s, which would not be listed as unrecorded: %v",
				text.Count(len(report.Journal), "resource"), refusal)
			c.logFailure(ctx, refusal)
		}
	}
	if err != nil {
		c.logFailure(ctx, err)
		return err
	}
	c.failure = ""
	c.op.stop(stop, errCanceled)
	c.op.record.taken(report)
	if c.reported, c.percent = time.Now(), report.Percent; report.State != nil {
		c.state = nil
	}
	return nil
}

// isRefusal reports whether the controller knows the job, and will never take that report.
func isRefusal(err error) bool {
	return err != nil && !errors.Is(err, job.ErrAway) && !errors.Is(err, errors.Unauthorized)
}

func (c *courier) logFailure(ctx context.Context, err error) {
	if why := c.op.record.mask(err.Error()); why != c.failure && ctx.Err() == nil {
		c.failure = why
		c.op.config.Logger.Warningf("job %s: the controller has not taken a report: %s", c.op.order.Job, why)
	}
}

// deliver sends all that is left, and removes the directory unless that may have
// something which the controller does not.
func (c *courier) deliver() {
	op := c.op
	ctx, cancel := afterGrace(op.hurried)
	defer cancel()
	dir, logger, result := op.workspace.Dir, op.config.Logger, c.lastResult()
	err := op.contain(func() error { return c.sendRest(ctx, result) })
	if isRefusal(err) {
		c.state, result = nil, c.undeliverable(err)
		err = op.contain(func() error { return c.sendRest(ctx, result) })
	}
	switch {
	case err == nil && result.Status == job.Lost:
		logger.Errorf("job %s: %s", op.order.Job, result.Error)
	case err == nil:
		logger.Infof("job %s: %s", op.order.Job, result.Status)
		removeDir(dir, logger)
	case errors.Is(err, errors.Unauthorized) && !op.applying.Load():
		logger.Warningf("job %s: %v", op.order.Job, err)
		removeDir(dir, logger)
	default:
		logger.Errorf("job %s: cannot deliver it: %v; it is kept in %s, and the next start tries again", op.order.Job, err, dir)
	}
}

// lastResult reads the last state, and returns the result that goes with it.
func (c *courier) lastResult() job.Result {
	if !c.op.applying.Load() {
		return c.op.result
	}
	switch err := c.readState(); {
	case err == nil:
	case c.op.workspace.DiskFull() || errors.Is(context.Cause(c.op.stopper.Interrupt), terraform.ErrDiskFull):
		return c.undeliverable(errors.Annotate(err, terraform.ErrDiskFull.Error()))
	case errors.Is(err, terraform.ErrTorn) && c.op.killed.Load():
		// Its output is whole, so the journal has all that the last whole state lacks.
		c.op.record.notef(job.Warning, "the engine was killed while it wrote its state, so the one before stands")
	default:
		return c.undeliverable(err)
	}
	return c.op.result
}

// undeliverable is the result of a job whose own cannot be. If it may have changed
// anything, its stack stays locked until somebody has looked.
func (c *courier) undeliverable(cause error) job.Result {
	why := c.op.record.mask(cause.Error())
	if !c.op.applying.Load() {
		return job.Result{Status: job.Failed, Error: "cannot deliver the result: " + why}
	}
	return job.Result{Status: job.Lost, Error: fmt.Sprintf("cannot deliver its state: %s; what the engine left is kept in %s on %s", why, c.op.workspace.Dir, c.op.config.Host)}
}

func (c *courier) sendRest(ctx context.Context, result job.Result) error {
	for more := true; more; {
		var report job.Report
		if report, more = c.op.record.next(); !more {
			report.State, report.Result = c.state, &result
		}
		if err := persist(ctx, func(ctx context.Context) error { return c.send(ctx, report) }); err != nil {
			return err
		}
	}
	return nil
}
