package scaler

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	// maxCalls is how many runners of one source have a call under way at a time.
	maxCalls = 8

	// checkJobDelay is how long the queue and a machine may differ about a job before the forge is asked. They
	// do so for a moment at the beginning and the end of every job.
	checkJobDelay = 5 * time.Second
)

// A task is one step of one runner.
type task struct {
	runner ci.RunnerName
	step   ci.Step
}

// An outcome is how a try at a task has ended.
type outcome struct {
	task task

	// isDone is false if the task must be tried again.
	isDone bool

	// err is a failure of the backend, which ends the worker.
	err error
}

// A retry says when a task may be tried again.
type retry struct {
	failures int
	at       time.Time
}

// A schedule keeps track of the tasks that are under way, and of those that wait for another try.
type schedule struct {
	underWay map[ci.RunnerName]bool
	retries  map[task]retry
}

// takeDue returns the runners whose next step is to begin now, and counts those steps as under way. It also
// returns when to look again.
func (s *schedule) takeDue(runners []ci.Runner, now time.Time) (due []ci.Runner, next time.Time) {
	next = now.Add(option.Never)
	stillWanted := map[task]retry{}

	// A job waits for each registration, so those come first.
	runners = slices.Clone(runners)
	slices.SortStableFunc(runners, func(a, b ci.Runner) int { return int(a.NextStep() - b.NextStep()) })

	for _, runner := range runners {
		t := task{runner: runner.Name, step: runner.NextStep()}
		waiting, isKnown := s.retries[t]
		if !isKnown && t.step == ci.CheckJob {
			waiting.at = now.Add(checkJobDelay)
		}
		if !waiting.at.IsZero() {
			stillWanted[t] = waiting
		}
		switch {
		case t.step == ci.NoStep || s.underWay[runner.Name]:
		case now.Before(waiting.at):
			if waiting.at.Before(next) {
				next = waiting.at
			}
		case len(s.underWay) < maxCalls:
			s.underWay[runner.Name] = true
			due = append(due, runner)
		}
	}
	s.retries = stillWanted
	return due, next
}

func (s *schedule) noteEnded(ended outcome, now time.Time) {
	delete(s.underWay, ended.task.runner)
	if !ended.isDone {
		failures := s.retries[ended.task].failures + 1
		s.retries[ended.task] = retry{failures: failures, at: now.Add(retryDelay(failures))}
	}
}

// reconcileRunners takes each of the source's runners through its steps.
func (w *sourceWorker) reconcileRunners(ctx context.Context) error {
	changes := w.Backend.WatchRunners()
	defer func() { _ = worker.Stop(changes) }()

	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	tasks := schedule{underWay: map[ci.RunnerName]bool{}}
	outcomes := make(chan outcome, maxCalls)
	var nextRetry <-chan time.Time
	for isFirst := true; ; isFirst = false {
		select {
		case <-ctx.Done():
			return errors.Trace(ctx.Err())
		case _, ok := <-changes.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
		case ended := <-outcomes:
			if ended.err != nil {
				return ended.err
			}
			tasks.noteEnded(ended, time.Now())
		case <-nextRetry:
		}

		runners, err := w.Backend.Runners(ctx, w.id)
		if err != nil {
			return errors.Annotate(err, "cannot read the runners")
		}
		w.hasMachines.Store(anyHasMachine(runners))
		if isFirst && slices.ContainsFunc(runners, func(r ci.Runner) bool { return r.ID == 0 }) {
			w.expectLateRegistration() // An earlier worker may have been cut off while it registered that runner.
		}
		if !w.source.Watched && len(runners) == 0 && len(tasks.underWay) == 0 {
			close(w.runnersGone)
			return nil
		}

		due, next := tasks.takeDue(runners, time.Now())
		nextRetry = time.After(time.Until(next))
		for _, runner := range due {
			calls.Go(func() {
				isDone, err := w.takeStep(ctx, runner)
				outcomes <- outcome{task: task{runner: runner.Name, step: runner.NextStep()}, isDone: isDone, err: err}
			})
		}
	}
}
