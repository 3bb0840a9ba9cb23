package executor

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"go.opentelemetry.io/otel/trace"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// Backend is the controller. Each call is tried once, and fails with job.ErrAway
// if it is worth making again.
type Backend interface {
	// Serve holds the standing stream until it fails. It sends the offer as a
	// heartbeat, and whenever changed says so.
	Serve(ctx context.Context, offer func() job.Offer, changed <-chan struct{}, hear func(job.Notification)) error

	// Claim takes a job, or returns nil if none fits. A repeat with the same secret
	// takes the same job.
	Claim(ctx context.Context, offer job.Offer, secret string) (*job.Order, error)

	BeginApply(ctx context.Context, pass job.Pass, intent job.ApplyIntent) error

	// Report answers whether the job is to stop.
	Report(ctx context.Context, pass job.Pass, report job.Report) (job.Stop, error)
}

// Settings are what a user chooses for an executor.
type Settings struct {
	Concurrency int
	Kinds       []job.Kind

	// ExitTimeout is how long an engine has to stop after its SIGINT.
	ExitTimeout time.Duration

	// Sandbox runs every engine in a sandbox. Where none can be made, jobs are refused.
	Sandbox bool

	// Debug heads each log with where and how the job runs.
	Debug bool

	// Engines are the programs to use in the place of those on PATH.
	Engines map[template.EngineName]string

	// Download lets it fetch engines: from Mirrors, and signed by SigningKey, or
	// else from their makers and signed by them.
	Download   bool
	Mirrors    map[template.EngineName]string
	SigningKey []byte

	// CacheDir keeps providers and engines. Executors may share one.
	CacheDir string
}

// DefaultSettings returns those of an executor for which nothing was chosen.
func DefaultSettings() Settings {
	return Settings{Concurrency: 4, Kinds: job.Kinds(), ExitTimeout: 3 * time.Minute, Sandbox: true, Download: true}
}

// Validate refuses settings with which no executor could work.
func (s Settings) Validate() error {
	const maxConcurrency = 1000
	for _, kind := range s.Kinds {
		if !slices.Contains(job.Kinds(), kind) {
			return errors.Errorf("%q is not a kind of job; choose from %s", kind, text.Join(job.Kinds()))
		}
	}
	for name, mirror := range s.Mirrors {
		if u, err := url.Parse(mirror); mirror != "" && (err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "") {
			return errors.Errorf("the mirror of %s is not an http or https URL", name)
		}
	}
	switch {
	case s.Concurrency < 1 || s.Concurrency > maxConcurrency:
		return errors.Errorf("an executor runs from 1 to %d jobs at once, not %d", maxConcurrency, s.Concurrency)
	case len(s.Kinds) == 0:
		return errors.New("an executor takes at least one kind of job")
	case s.ExitTimeout <= 0:
		return errors.New("the exit time-out must be more than 0")
	}
	return nil
}

// Config is what an executor needs.
type Config struct {
	Backend Backend
	Settings

	// Dir is an absolute path, of which the caller holds the lock. Place names it
	// among all that there are.
	Dir, Place string

	// Hidden are further directories that a sandbox must not show.
	Hidden []string

	// Guard returns the command of a process that calls StandGuard for a run.
	Guard func(run string) []string

	// When Drain is closed it takes no more jobs. Once none is left, it calls Drained.
	Drain   <-chan struct{}
	Drained func()

	Host, Version string
	Tracer        trace.Tracer
	Logger        loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Backend == nil || c.Guard == nil || c.Drained == nil || c.Tracer == nil:
		return errors.NotValidf("nil Backend, Guard, Drained or Tracer")
	case c.Dir == "" || c.Place == "":
		return errors.NotValidf("empty Dir or Place")
	}
	return c.Settings.Validate()
}
