package executor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

const (
	// reportPause is the least time between two reports of a job that is running.
	// Each is a commit on the controller.
	reportPause = 100 * time.Millisecond

	// statePause is how often a quiet engine's state is looked at.
	statePause = 500 * time.Millisecond
)

// A courier takes an operation's record, its states and its result to the controller.
type courier struct {
	*operation

	// The controller has the state with this checksum. That written at this time
	// has been looked at.
	stateSum  [sha256.Size]byte
	stateTime time.Time
}

func (op *operation) newCourier() *courier {
	return &courier{operation: op, stateSum: readBasis(op.workspace.Dir)}
}

// update reports on the job as it goes, until stop is called. A report that fails
// is made up for by the next, or by deliver.
func (c *courier) update() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-c.record.changed:
			case <-time.After(statePause):
			case <-ctx.Done():
				return
			}
			if err := c.contain(func() error { return persist(ctx, c.sendUpdate) }); errors.Is(err, errors.Unauthorized) {
				c.interrupt(err)
				return
			}
			select {
			case <-time.After(reportPause):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (c *courier) sendUpdate(ctx context.Context) error {
	report, more := c.record.next()
	written := c.workspace.StateTime()
	var torn error
	if !written.Equal(c.stateTime) {
		report.State, torn = c.newState()
	}
	if len(report.Lines) > 0 || len(report.Journal) > 0 || report.State != nil {
		if err := c.send(ctx, report); err != nil {
			return err
		}
	}
	if torn == nil && c.applying.Load() {
		c.stateTime = written
	}
	if more {
		nudge(c.record.changed)
	}
	return nil
}

// newState returns the state, or nil if the controller has it.
func (c *courier) newState() ([]byte, error) {
	if !c.applying.Load() {
		return nil, nil
	}
	state, err := c.workspace.State()
	if err != nil || sha256.Sum256(state.File) == c.stateSum {
		return nil, err
	}
	return state.File, nil
}

func (c *courier) send(ctx context.Context, report job.Report) error {
	if err := c.config.Backend.Report(ctx, c.order.Pass, report); err != nil {
		return err
	}
	c.record.taken(report)
	if report.State != nil {
		c.stateSum = sha256.Sum256(report.State)
	}
	return nil
}

// deliver sends all that is left, and removes the directory unless that has
// something which the controller does not.
func (c *courier) deliver() {
	ctx, cancel := afterGrace(c.hurried)
	defer cancel()
	dir, result := c.workspace.Dir, c.result
	state, err := c.newState()
	if errors.Is(err, terraform.ErrTorn) {
		c.record.notef(job.Warning, "the engine left a state that is not whole, so the last that was stands")
		if err = nil; result.Status == job.Succeeded {
			result.Status, result.Error = job.Failed, "the engine left a state that is not whole"
		}
	}
	if err == nil {
		err = c.contain(func() error { return c.sendRest(ctx, state, result) })
	}
	if refused := err != nil && !errors.Is(err, job.ErrAway) && !errors.Is(err, errors.Unauthorized); refused {
		result = job.Result{Status: job.Failed, Error: "cannot deliver the result: " + c.record.mask(err.Error())}
		if c.applying.Load() {
			result = job.Result{Status: job.Lost, Error: fmt.Sprintf("cannot deliver the state, which is kept in %s on %s: %s", dir, c.config.Host, c.record.mask(err.Error()))}
		}
		err = c.contain(func() error { return c.sendRest(ctx, nil, result) })
	}
	switch {
	case err == nil && result.Status == job.Lost:
		c.config.Logger.Errorf("job %s: %s", c.order.Job, result.Error)
	case err == nil:
		c.config.Logger.Infof("job %s: %s", c.order.Job, result.Status)
		c.remove(dir)
	case errors.Is(err, errors.Unauthorized) && state == nil:
		c.config.Logger.Warningf("job %s: %v", c.order.Job, err)
		c.remove(dir)
	default:
		c.config.Logger.Errorf("job %s: cannot deliver it: %v; it is kept in %s, and the next start tries again", c.order.Job, err, dir)
	}
}

func (c *courier) sendRest(ctx context.Context, state []byte, result job.Result) error {
	for more := true; more; {
		var report job.Report
		if report, more = c.record.next(); !more {
			report.State, report.Result = state, &result
		}
		if err := persist(ctx, func(ctx context.Context) error { return c.send(ctx, report) }); err != nil {
			return err
		}
	}
	return nil
}
