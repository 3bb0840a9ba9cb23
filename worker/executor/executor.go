// Package executor is the worker that runs jobs. It is not offered to other programs.
//
// Each job is an operation with a directory of its own, which holds all that is
// needed to deliver it and goes only once the controller has its result. An
// executor that starts finishes the delivery of whatever it finds there.
package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/terraform"
)

const jobsDir = "jobs"

// means are what all the operations of a run have to work with.
type means struct {
	config  Config
	host    terraform.Host
	engines *terraform.Engines

	// sandboxes is nil if engines run without one.
	sandboxes *terraform.Sandboxes

	// connected is set while the stream stands.
	connected atomic.Bool
}

// Executor is the worker that claims jobs, and runs an operation for each.
type Executor struct {
	catacomb catacomb.Catacomb
	means

	// Each has room for one, and says that something is to be looked at again.
	heard, changed chan struct{}

	ended chan *operation

	mu         sync.Mutex
	operations map[*operation]struct{}
	news       job.Notification
	installed  []template.Engine
	draining   bool
	lastError  string

	// sandboxError is why no sandbox could be made at the last try.
	sandboxError string
}

// New starts an executor.
func New(config Config) (*Executor, error) {
	e, err := prepare(config)
	if err != nil {
		return nil, err
	}
	return e, loop.Start(&e.catacomb, e.loop)
}

// Check returns the error with which New would refuse to start on this host.
func Check(config Config) error {
	_, err := prepare(config)
	return err
}

func prepare(config Config) (*Executor, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	if err := os.MkdirAll(filepath.Join(config.Dir, jobsDir), 0o700); err != nil {
		return nil, errors.Trace(err)
	}
	if config.Sandbox {
		// A job's files are mounted at their own path, and a link on the way may lead nowhere in a sandbox.
		resolved, err := filepath.EvalSymlinks(config.Dir)
		if err != nil {
			return nil, errors.Trace(err)
		}
		config.Dir = resolved
	}
	run, cache := rand.Text(), cmp.Or(config.CacheDir, filepath.Join(config.Dir, "cache"))
	e := &Executor{heard: make(chan struct{}, 1), changed: make(chan struct{}, 1), ended: make(chan *operation), operations: map[*operation]struct{}{}}
	e.config, e.engines = config, &terraform.Engines{Paths: config.Engines, Dir: filepath.Join(cache, "engines")}
	e.host = terraform.Host{Run: run, Guard: &terraform.Guard{Command: config.Guard(run)}, Providers: terraform.ProviderCache(filepath.Join(cache, "providers"))}
	for name, path := range config.Engines {
		if _, err := exec.LookPath(path); path != "" && err != nil {
			return nil, errors.Errorf("cannot use %s as %s: %v", path, name, errors.Unwrap(err))
		}
	}
	if config.Download {
		e.engines.Downloader = &terraform.Downloader{URLs: config.Mirrors, Key: config.SigningKey}
		if err := e.engines.Downloader.Validate(); err != nil {
			return nil, errors.Trace(err)
		}
	}
	if config.Sandbox {
		e.sandboxes = &terraform.Sandboxes{Hidden: append([]string{config.Dir}, config.Hidden...)}
	}
	return e, nil
}

// StandGuard waits for the lifeline from a run of the executor in dir to close,
// and then stops the engines that it left.
func StandGuard(lifeline io.Reader, dir, run string, exitTimeout time.Duration) {
	terraform.StandGuard(lifeline, filepath.Join(dir, jobsDir), run, exitTimeout)
}

// Kill asks the executor to cancel its jobs, and stop.
func (e *Executor) Kill() { e.catacomb.Kill(nil) }

// Wait returns once the executor and its engines have stopped.
func (e *Executor) Wait() error { return e.catacomb.Wait() }

// Describe returns how busy the executor is, and why it last lost the controller.
func (e *Executor) Describe() report.Worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	return report.Worker{LastError: e.lastError, Gauges: map[string]int{"jobs": len(e.operations), "concurrency": e.config.Concurrency}}
}

func (e *Executor) change(fn func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fn()
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (e *Executor) loop(dying context.Context) error {
	defer e.host.Guard.Dismiss()
	if err := e.resume(); err != nil {
		return err
	}
	// The stream is the lease of the jobs, so it stands until the last has ended.
	connected, hangUp := context.WithCancel(context.WithoutCancel(dying))
	var dialling sync.WaitGroup
	surveyed := make(chan struct{})
	dialling.Go(func() { e.survey(connected, surveyed) })
	dialling.Go(func() {
		<-surveyed
		e.dial(connected)
	})
	defer dialling.Wait()
	defer hangUp()

	taking, stopTaking := context.WithCancel(dying)
	defer stopTaking()
	var claims chan *job.Order // nil unless a claim is under way
	var wanted bool
	drain, killed := e.config.Drain, dying.Done()
	for taking.Err() == nil || claims != nil || len(e.operations) > 0 {
		if wanted && taking.Err() == nil && claims == nil && len(e.operations) < e.config.Concurrency {
			answer := make(chan *job.Order)
			wanted, claims = false, answer
			go func() { answer <- e.claim(taking) }()
		}
		select {
		case <-e.heard:
			wanted = true
		case order := <-claims:
			if claims = nil; order != nil {
				wanted = true
				e.start(e.newOperation(order))
			}
		case op := <-e.ended:
			e.change(func() { delete(e.operations, op) })
			nudge(e.changed)
		case <-drain:
			drain = nil
			stopTaking()
			e.change(func() { e.draining = true })
			nudge(e.changed)
		case <-killed:
			killed = nil
		}
		e.passOnStops(dying.Err() != nil)
	}
	if dying.Err() == nil {
		e.config.Drained()
	}
	<-dying.Done()
	return nil
}

func (e *Executor) passOnStops(leaving bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for op := range e.operations {
		op.stop(e.news.Stops[op.order.Job], errCanceled)
		if leaving {
			op.stop(job.Interrupt, errLeaving)
			op.hurry()
		}
	}
}

func (e *Executor) start(op *operation) {
	e.change(func() { e.operations[op] = struct{}{} })
	nudge(e.changed)
	go func() {
		op.run()
		e.ended <- op
	}()
}

// resume takes up the jobs that an earlier run left.
func (e *Executor) resume() error {
	entries, err := os.ReadDir(filepath.Join(e.config.Dir, jobsDir))
	if err != nil {
		return errors.Trace(err)
	}
	for _, entry := range entries {
		if !jobDirName().MatchString(entry.Name()) {
			continue
		}
		dir := filepath.Join(e.config.Dir, jobsDir, entry.Name())
		switch op, err := e.reopen(dir); {
		case errors.Is(err, errNoOrder):
			removeDir(dir, e.config.Logger)
		case err != nil:
			e.config.Logger.Errorf("cannot take up the job in %s, which may have a state: %v", dir, err)
		default:
			e.start(op)
		}
	}
	return nil
}
