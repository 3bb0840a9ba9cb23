package executor

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Executor is the worker that claims jobs, and starts a runner for each.
type Executor struct {
	catacomb catacomb.Catacomb
	*sharedResources

	// notified says that the controller has sent a notification, so there may be a job to claim.
	notified wakeUp

	// offerChanged tells the stream to send the offer now, and not with the next heartbeat.
	offerChanged wakeUp

	// finished takes each runner when it has ended.
	finished chan *jobRunner

	// mu guards the fields below.
	mu      sync.Mutex
	runners map[*jobRunner]struct{}

	// stopRequests are the jobs that the controller's latest notification wants stopped.
	stopRequests map[job.ID]job.Stop

	installedEngines []template.Engine
	draining         bool

	// streamError is why the stream to the controller last failed.
	streamError string

	// sandboxError is why no sandbox could be made at the last try, or "" if one could.
	sandboxError string
}

// A wakeUp tells its reader to look at something again. Any number of unread sends count as one.
type wakeUp chan struct{}

func newWakeUp() wakeUp {
	return make(wakeUp, 1)
}

// send never blocks.
func (w wakeUp) send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// New starts an executor.
func New(config Config) (*Executor, error) {
	shared, err := newSharedResources(config)
	if err != nil {
		return nil, err
	}
	e := &Executor{
		sharedResources: shared,
		notified:        newWakeUp(),
		offerChanged:    newWakeUp(),
		finished:        make(chan *jobRunner),
		runners:         map[*jobRunner]struct{}{},
	}
	if err := loop.Start(&e.catacomb, e.loop); err != nil {
		return nil, err
	}
	return e, nil
}

// Check returns the error with which New would refuse to start on this host.
func Check(config Config) error {
	_, err := newSharedResources(config)
	return err
}

// Kill asks the executor to cancel its jobs, and stop.
func (e *Executor) Kill() { e.catacomb.Kill(nil) }

// Wait returns once the executor and its engines have stopped.
func (e *Executor) Wait() error { return e.catacomb.Wait() }

// Describe returns how busy the executor is, and why it last lost the controller.
func (e *Executor) Describe() report.Worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	return report.Worker{
		LastError: e.streamError,
		Gauges:    map[string]int{"jobs": len(e.runners), "concurrency": e.config.Concurrency},
	}
}

// loop is the executor's life. Its context ends when the executor is killed.
func (e *Executor) loop(ctx context.Context) error {
	defer e.thisRun.Guard.Stop()
	if err := e.resumeJobs(); err != nil {
		return err
	}

	// The stream is what keeps the jobs' leases, so it outlives ctx until the last job has ended.
	disconnect := e.connect(context.WithoutCancel(ctx))
	defer disconnect()

	e.claimAndRunJobs(ctx)
	if ctx.Err() == nil {
		e.config.Drained()
	}
	<-ctx.Done()
	return nil
}

// resumeJobs starts a runner for each job that an earlier run of the executor has left on disk.
func (e *Executor) resumeJobs() error {
	jobsDir := jobsDirIn(e.config.Dir)
	entries, err := os.ReadDir(jobsDir)
	if err != nil {
		return errors.Trace(err)
	}
	for _, entry := range entries {
		if !jobDirPattern().MatchString(entry.Name()) {
			continue
		}
		dir := filepath.Join(jobsDir, entry.Name())
		runner, err := resumeJobRunner(e.sharedResources, dir)
		switch {
		case errors.Is(err, errNoOrder):
			removeJobDir(dir, e.config.Logger)
		case err != nil:
			e.config.Logger.Errorf("cannot take up the job in %s, which may have a state: %v", dir, err)
		default:
			e.startRunner(runner)
		}
	}
	return nil
}

// claimAndRunJobs claims jobs, one at a time, until the executor is drained or killed. It returns
// when every job has ended after that.
func (e *Executor) claimAndRunJobs(ctx context.Context) {
	claiming, stopClaiming := context.WithCancel(ctx)
	defer stopClaiming()

	// These two are set to nil once they have fired, so that the select stops choosing them.
	drain := e.config.Drain
	killed := ctx.Done()

	// pendingClaim gives the answer to the claim that is under way. It is nil while there is none.
	var pendingClaim <-chan *job.Order

	// jobMayWait is set by a notification and by a successful claim, and is used up by the next
	// claim.
	jobMayWait := false

	for claiming.Err() == nil || pendingClaim != nil || e.runnerCount() > 0 {
		canClaim := claiming.Err() == nil && pendingClaim == nil && e.runnerCount() < e.config.Concurrency
		if jobMayWait && canClaim {
			jobMayWait = false
			pendingClaim = e.startClaim(claiming)
		}

		select {
		case <-e.notified:
			jobMayWait = true
		case order := <-pendingClaim:
			pendingClaim = nil
			if order != nil {
				jobMayWait = true
				e.startRunner(newJobRunner(e.sharedResources, order))
			}
		case runner := <-e.finished:
			e.removeRunner(runner)
		case <-drain:
			drain = nil
			stopClaiming()
			e.markDraining()
		case <-killed:
			killed = nil
			// A context's children end a moment after it does, and nothing would wake the loop for that.
			stopClaiming()
		}

		executorStopping := ctx.Err() != nil
		e.passOnStops(executorStopping)
	}
}

func (e *Executor) runnerCount() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.runners)
}

func (e *Executor) startRunner(runner *jobRunner) {
	e.mu.Lock()
	e.runners[runner] = struct{}{}
	e.mu.Unlock()
	e.offerChanged.send()

	go func() {
		runner.run()
		e.finished <- runner
	}()
}

func (e *Executor) removeRunner(runner *jobRunner) {
	e.mu.Lock()
	delete(e.runners, runner)
	e.mu.Unlock()
	e.offerChanged.send()
}

func (e *Executor) markDraining() {
	e.mu.Lock()
	e.draining = true
	e.mu.Unlock()
	e.offerChanged.send()
}

// passOnStops stops the jobs that the controller wants stopped and, if the executor is stopping,
// all others too. Asking a runner again does no harm.
func (e *Executor) passOnStops(executorStopping bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for runner := range e.runners {
		runner.stop(e.stopRequests[runner.order.Job], errCanceled)
		if executorStopping {
			runner.stop(job.Interrupt, errExecutorStopped)
			runner.beginShutdown()
		}
	}
}
