package executor

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

const (
	// updateInterval is how often a running job reports what is new. Each report costs the
	// controller a commit.
	updateInterval = 300 * time.Millisecond

	// stopPollInterval is how often a job with nothing new reports anyway while its executor has no
	// stream. The answer is then the only way to learn that the job is to stop.
	stopPollInterval = 3 * time.Second
)

// A reporter sends a job's log, progress, states and result to the controller. One goroutine uses
// it at a time: that of startUpdates while the job runs, and then the caller of deliverResult.
type reporter struct {
	runner *jobRunner

	// lastReportAt is when the controller last took a report, and lastPercent is what that said.
	lastReportAt time.Time
	lastPercent  int

	// lastFailure is why the last report failed, so that the same cause is logged only once.
	lastFailure string

	// unsentState is the newest complete state, or nil if the controller has that.
	unsentState []byte

	// stateChecksum is that of the newest complete state, whether or not it has been sent.
	// stateModTime is the time that the state file had when an update last read it.
	stateChecksum stateChecksum
	stateModTime  time.Time
}

func newReporter(runner *jobRunner) *reporter {
	return &reporter{
		runner:        runner,
		lastReportAt:  time.Now(),
		stateChecksum: readInitialStateChecksum(runner.workspace.Dir),
	}
}

// startUpdates reports on the running job in the background, until stop is called.
func (r *reporter) startUpdates() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var updating sync.WaitGroup
	updating.Go(func() { r.sendUpdates(ctx) })
	return func() {
		cancel()
		updating.Wait()
	}
}

func (r *reporter) sendUpdates(ctx context.Context) {
	for {
		select {
		case <-time.After(updateInterval):
		case <-ctx.Done():
			return
		}

		// What a failed update should have carried goes with the next, or with the result.
		err := r.runner.catchPanic(func() error { return retryWhileAway(ctx, r.sendUpdate) })
		if errors.Is(err, errors.Unauthorized) {
			r.runner.interrupt(err) // The controller no longer knows the job.
			return
		}
	}
}

// sendUpdate sends all that is new, in as many reports as that takes.
func (r *reporter) sendUpdate(ctx context.Context) error {
	r.loadStateIfRewritten()
	for {
		report, more := r.nextReport()
		report.State = r.unsentState
		if !r.isWorthSending(report) {
			return nil
		}
		if err := r.send(ctx, report); err != nil {
			return err
		}
		if !more {
			return nil
		}
	}
}

// nextReport returns the next part of the log and of the progress, and whether more is waiting.
func (r *reporter) nextReport() (_ job.Report, more bool) {
	log := r.runner.log.nextBatch()
	progress := r.runner.progress.nextBatch()
	report := job.Report{From: log.from, Lines: log.lines, Journal: progress.journal, Percent: progress.percent}
	return report, log.more || progress.more
}

func (r *reporter) isWorthSending(report job.Report) bool {
	hasNews := len(report.Lines) > 0 || len(report.Journal) > 0 || report.State != nil || report.Percent != r.lastPercent
	mustPollForStop := !r.runner.connected.Load() && time.Since(r.lastReportAt) >= stopPollInterval
	return hasNews || mustPollForStop
}

// loadStateIfRewritten calls loadState if the engine has written the state since the last update.
// A state that cannot be read, as while it is being written, is tried again by the next update.
func (r *reporter) loadStateIfRewritten() {
	if !r.runner.applyBegun.Load() {
		return
	}
	modTime := r.runner.workspace.StateModTime()
	if modTime.Equal(r.stateModTime) {
		return
	}
	if err := r.loadState(); err == nil {
		r.stateModTime = modTime
	}
}

// loadState reads the engine's state, and makes it unsentState if it differs from the one before.
func (r *reporter) loadState() error {
	state, err := r.runner.workspace.State()
	if err != nil {
		return err
	}
	checksum := stateChecksum(sha256.Sum256(state.File))
	if checksum != r.stateChecksum {
		r.unsentState = state.File
		r.stateChecksum = checksum
	}
	return nil
}

// send sends one report, marks what it carried as sent, and obeys the controller's answer.
func (r *reporter) send(ctx context.Context, report job.Report) error {
	stop, err := r.runner.config.Backend.Report(ctx, r.runner.order.Pass, report)
	if isRefusal(err) && len(report.Journal) > 0 {
		stop, err = r.sendWithoutJournal(ctx, report, err)
	}
	if err != nil {
		r.logFailure(ctx, err)
		return err
	}

	r.runner.stop(stop, errCanceled)
	r.runner.log.markSent(len(report.Lines))
	r.runner.progress.markSent(len(report.Journal))
	if report.State != nil {
		r.unsentState = nil
	}
	r.lastReportAt = time.Now()
	r.lastPercent = report.Percent
	r.lastFailure = ""
	return nil
}

// sendWithoutJournal tries a refused report again, and gives up its journal. The journal only names
// what a state may lack, so it must not keep the state itself from the controller.
func (r *reporter) sendWithoutJournal(ctx context.Context, report job.Report, refusal error) (job.Stop, error) {
	lostEntries := len(report.Journal)
	report.Journal = nil
	stop, err := r.runner.config.Backend.Report(ctx, r.runner.order.Pass, report)
	if err != nil {
		return job.NoStop, err
	}

	r.runner.log.addf(job.Warning, "the controller cannot note %s, which would not be listed as unrecorded: %v",
		text.Count(lostEntries, "resource"), refusal)
	r.logFailure(ctx, refusal)
	return stop, nil
}

// isRefusal reports whether an error means that the controller knows the job, but will never take
// that report.
func isRefusal(err error) bool {
	return err != nil && !errors.Is(err, job.ErrAway) && !errors.Is(err, errors.Unauthorized)
}

// logFailure tells the executor's own log why a report has failed, unless the last failed likewise.
func (r *reporter) logFailure(ctx context.Context, err error) {
	failure := r.runner.log.mask(err.Error())
	if failure == r.lastFailure || ctx.Err() != nil {
		return
	}
	r.lastFailure = failure
	r.runner.config.Logger.Warningf("job %s: the controller has not taken a report: %s", r.runner.order.Job, failure)
}
