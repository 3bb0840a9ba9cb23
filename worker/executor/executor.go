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
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/backoff"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/terraform"
)

const jobsDir = "jobs"

// Executor is the worker that claims jobs, and runs an operation for each.
type Executor struct {
	catacomb catacomb.Catacomb
	config   Config
	host     terraform.Host
	engines  *terraform.Engines

	// Each has room for one, and says that something is to be looked at again.
	heard, changed chan struct{}

	ended chan *operation

	mu         sync.Mutex
	operations map[*operation]struct{}
	news       job.News
	draining   bool
	lastError  string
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
	run, cache := rand.Text(), cmp.Or(config.CacheDir, filepath.Join(config.Dir, "cache"))
	e := &Executor{
		config: config, heard: make(chan struct{}, 1), changed: make(chan struct{}, 1), ended: make(chan *operation), operations: map[*operation]struct{}{},
		host:    terraform.Host{Run: run, Guard: &terraform.Guard{Command: config.Guard(run)}, Providers: terraform.ProviderCache(filepath.Join(cache, "providers"))},
		engines: &terraform.Engines{Paths: config.Engines, Dir: filepath.Join(cache, "engines")},
	}
	for name, path := range config.Engines {
		if _, err := exec.LookPath(path); path != "" && err != nil {
			return nil, errors.Errorf("cannot use %s as %s: %v", path, name, errors.Unwrap(err))
		}
	}
	err := os.MkdirAll(filepath.Join(config.Dir, jobsDir), 0o700)
	if err == nil && config.Download {
		e.engines.Downloader = &terraform.Downloader{URLs: config.Mirrors, Key: config.SigningKey}
		err = e.engines.Downloader.Validate()
	}
	if err == nil && config.Sandbox {
		e.host.Sandbox, err = terraform.NewSandbox(context.Background(), append([]string{config.Dir}, config.Hidden...))
		e.engines.Sandbox = e.host.Sandbox
	}
	return e, errors.Trace(err)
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
	dialling.Go(func() { e.dial(connected) })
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
				e.start(e.newOperation(order, ""))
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
	for _, entry := range entries {
		dir := filepath.Join(e.config.Dir, jobsDir, entry.Name())
		switch order, err := readOrder(dir); {
		case errors.Is(err, os.ErrNotExist):
			e.remove(dir) // its job had not begun, or was delivered
		case err != nil:
			e.config.Logger.Errorf("cannot take up the job in %s, which may have a state: %v", dir, err)
		default:
			e.start(e.newOperation(order, dir))
		}
	}
	return errors.Trace(err)
}

func (e *Executor) offer(ctx context.Context) job.Offer {
	c := e.config
	offer := job.Offer{
		Place: c.Place, Run: e.host.Run, Host: c.Host, Version: c.Version, Kinds: c.Kinds, Downloads: c.Download, Sandbox: c.Sandbox, Concurrency: c.Concurrency,
	}
	for _, program := range e.engines.Installed(ctx) {
		offer.Engines = append(offer.Engines, program.Engine)
	}
	e.change(func() {
		offer.Draining = e.draining
		for op := range e.operations {
			offer.Jobs = append(offer.Jobs, op.order.Job)
		}
	})
	slices.Sort(offer.Jobs)
	return offer
}

// dial keeps the stream standing. An executor that the controller does not know
// waits, like any other.
func (e *Executor) dial(ctx context.Context) {
	for pause := backoff.Redial(); ; {
		var stood time.Time
		err := e.config.Backend.Serve(ctx, func() job.Offer { return e.offer(ctx) }, e.changed, func(news job.News) {
			if stood.IsZero() {
				stood = time.Now()
				e.config.Logger.Infof("connected to the controller")
			}
			e.change(func() { e.news = news })
			nudge(e.heard)
		})
		if ctx.Err() != nil {
			return
		}
		e.change(func() {
			if message := err.Error(); message != e.lastError || !stood.IsZero() {
				e.lastError = message
				e.config.Logger.Warningf("not connected to the controller, and will keep trying: %v", err)
			}
		})
		if !stood.IsZero() {
			pause.Held(time.Since(stood))
		}
		if !pause.Wait(ctx) {
			return
		}
	}
}

// claim asks for a job until it has an answer. A call that is under way is not
// given up, since the controller may have answered it.
func (e *Executor) claim(ctx context.Context) (order *job.Order) {
	secret := rand.Text()
	err := persist(ctx, func(context.Context) (err error) {
		call, cancel := afterGrace(ctx)
		defer cancel()
		order, err = e.config.Backend.Claim(call, e.offer(call), secret)
		return err
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, errors.Unauthorized) {
		e.config.Logger.Warningf("cannot claim a job: %v", err)
	}
	return order
}

// persist makes a call until the controller has answered it, or ctx ends.
func persist(ctx context.Context, call func(context.Context) error) error {
	for pause := backoff.Retry(); ; {
		if err := call(ctx); !errors.Is(err, job.ErrAway) || !pause.Wait(ctx) {
			return err
		}
	}
}

// grace is how long an executor that is leaving still tries to reach the controller.
const grace = 5 * time.Second

// afterGrace returns a context that ends a little after another.
func afterGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		detach()
		cancel()
	}
}
