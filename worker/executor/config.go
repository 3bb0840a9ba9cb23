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

// maxConcurrency is the most jobs that one executor may run at once.
const maxConcurrency = 1000

// Backend is the controller. Each call is tried once, and fails with job.ErrAway if it is worth
// making again.
type Backend interface {
	// Serve holds the executor's stream to the controller until that fails. It sends the current
	// offer as a heartbeat, and whenever offerChanged says so. It passes each of the controller's
	// notifications to notify.
	Serve(ctx context.Context, offer func() job.Offer, offerChanged <-chan struct{}, notify func(job.Notification)) error

	// Claim takes a job, or returns nil if none fits the offer. A repeat with the same secret takes
	// the same job.
	Claim(ctx context.Context, offer job.Offer, secret string) (*job.Order, error)

	// BeginApply asks for permission to apply. The controller refuses a job that it has given up.
	BeginApply(ctx context.Context, pass job.Pass, intent job.ApplyIntent) error

	// IdentityToken returns a new identity token for a job. Its phase is that of an apply once BeginApply has succeeded.
	IdentityToken(ctx context.Context, pass job.Pass) (string, error)

	// Report sends what is new about a job. The answer says whether the job is to stop.
	Report(ctx context.Context, pass job.Pass, report job.Report) (job.Stop, error)

	// Addresses returns the HOST:PORT pairs at which the controller is dialled.
	Addresses() []string
}

// Settings are what a user chooses for an executor.
type Settings struct {
	// Concurrency is how many jobs run at once, and Kinds are the kinds of job that are taken.
	Concurrency int
	Kinds       []job.Kind

	// ExitTimeout is how long an engine has to stop after its SIGINT.
	ExitTimeout time.Duration

	// Sandbox runs every engine in a sandbox. Where none can be made, plans and applies fail.
	Sandbox bool

	// Allow has the HOST:PORT pairs that a sandbox's private network may reach all the same.
	Allow []string

	// Debug begins each job's log with where and how the job runs.
	Debug bool

	// Engines has the paths of programs to use in place of those on PATH.
	Engines map[template.EngineName]string

	// Download lets the executor fetch the engines that it lacks. Mirrors and SigningKey, if they
	// are set, take the place of the publishers' sites and keys.
	Download   bool
	Mirrors    map[template.EngineName]string
	SigningKey []byte

	// CacheDir keeps providers and downloaded engines. Executors may share one. By default it is
	// below the executor's own directory.
	CacheDir string
}

// DefaultSettings returns the settings of an executor for which nothing was chosen.
func DefaultSettings() Settings {
	return Settings{
		Concurrency: 4,
		Kinds:       job.Kinds(),
		ExitTimeout: 3 * time.Minute,
		Sandbox:     true,
		Download:    true,
	}
}

// Validate refuses settings with which no executor could work.
func (s Settings) Validate() error {
	for _, kind := range s.Kinds {
		if !slices.Contains(job.Kinds(), kind) {
			return errors.Errorf("%q is not a kind of job; choose from %s", kind, text.JoinAll(job.Kinds()))
		}
	}
	for name, mirror := range s.Mirrors {
		if mirror != "" && !isHTTPURL(mirror) {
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

func isHTTPURL(s string) bool {
	parsed, err := url.Parse(s)
	if err != nil {
		return false
	}
	return (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
}

// Config is what an executor needs.
type Config struct {
	Backend Backend
	Settings

	// Dir is the absolute path of the executor's work directory. The caller must hold its lock.
	Dir string

	// Place tells this work directory from all others, on any host. It outlives a restart, so the
	// controller knows by it which executor has a job.
	Place string

	// Hidden lists the directories, besides Dir, that a sandbox must not show.
	Hidden []string

	// Executable is this program, which is run again as the gateway of each sandbox's network.
	Executable string

	// Guard returns the command line of the guard process for one run of the executor. That process
	// stops the run's engines if the executor dies.
	Guard func(runID string) []string

	// When Drain is closed, the executor takes no more jobs. Once its last job has ended, it calls
	// Drained.
	Drain   <-chan struct{}
	Drained func()

	// Host is the name of this host, and Version is Croft's. Both are only shown to people.
	Host    string
	Version string

	Tracer trace.Tracer
	Logger loggo.Logger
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
