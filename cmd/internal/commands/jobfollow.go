package commands

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
)

// followJob shows the log of a job that has just been queued until the job is over, and fails
// unless the job succeeds. A timeout of 0 is none. Neither it nor an interrupt ends the job.
func (s *session) followJob(ctx context.Context, id string, timeout time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if timeout > 0 {
		// A deadline would be sent to the controller, which could reach it first and fail the
		// call. So a timer cancels the context instead.
		timer := time.AfterFunc(timeout, func() { cancel(follow.ErrTimedOut) })
		defer timer.Stop()
	}

	s.notef("Job %s is queued.", id)
	printer := &follow.JobPrinter{Log: s.humanOutput(), FormatLine: view.BriefLogLine, Notes: s.stderr}
	defer printer.Close()

	ended, err := follow.QueuedJob(ctx, s.client, id, printer.Visit)
	if err == nil {
		return follow.JobError(ended)
	}
	if ctx.Err() == nil {
		return err
	}

	goesOn := errors.Errorf(
		"job %s goes on; follow it with: croft job logs %[1]s --follow; or end it with: croft job cancel %[1]s", id)
	if errors.Is(context.Cause(ctx), follow.ErrTimedOut) {
		return errors.WithType(goesOn, follow.ErrTimedOut)
	}
	return errors.WithType(goesOn, errShowAfterInterrupt)
}

// awaitJob waits, for at most --timeout and without showing the log, until a job is over. It
// returns the job, whether or not the job has succeeded.
func (s *session) awaitJob(ctx context.Context, id string) (*croftv1.Job, error) {
	printer := &follow.JobPrinter{Notes: s.stderr}
	defer printer.Close()

	// The time counts from the first answer, so that even a time-out of 0 gets one.
	watchCtx, timeOut := context.WithCancel(ctx)
	defer timeOut()
	startTimer := sync.OnceFunc(func() { time.AfterFunc(s.timeout, timeOut) })

	request := &croftv1.WatchJobRequest{Id: id, WithoutLog: true}
	lastSeen, err := follow.Job(watchCtx, s.client, request, func(event *croftv1.WatchJobResponse) {
		printer.Visit(event)
		if !job.Status(event.GetJob().GetStatus()).Final() {
			startTimer()
		}
	})
	if err == nil {
		return lastSeen, nil
	}

	timedOut := watchCtx.Err() != nil && ctx.Err() == nil
	if !timedOut {
		return nil, err
	}
	reason := cmp.Or(lastSeen.GetMessage(), "it goes on")
	stillRuns := errors.Errorf("job %s is still %s after %v; %s", id, lastSeen.GetStatus(), s.timeout, reason)
	return nil, errors.WithType(stillRuns, follow.ErrTimedOut)
}
