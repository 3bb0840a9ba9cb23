package scaler

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/internal/watcher"
)

// Backend is the record of a model's sources, and of their runners.
type Backend interface {
	// WatchSources says when Sources may have changed, except by time alone.
	WatchSources() watcher.Notify
	Sources(ctx context.Context) ([]ci.Source, error)
	SaveSession(ctx context.Context, source ci.SourceID, session string) error

	// ForgetSource deletes a source, unless a pool takes its jobs.
	ForgetSource(ctx context.Context, source ci.SourceID) error

	// RecordQueue and RecordFinishedJob return the waits of the jobs that were not known to be on machines.
	// RecordQueue also takes back what RecordTrouble has said.
	RecordQueue(ctx context.Context, source ci.SourceID, queue ci.Queue) ([]ci.Wait, error)
	RecordFinishedJob(ctx context.Context, job ci.Job) ([]ci.Wait, error)
	RecordTrouble(ctx context.Context, source ci.SourceID, trouble string) error

	// WatchRunners says when Runners may have changed.
	WatchRunners() watcher.Notify
	Runners(ctx context.Context, source ci.SourceID) ([]ci.Runner, error)

	// These store the outcome of a runner's step.
	RecordRegistration(ctx context.Context, runner ci.Runner, registration ci.Registration) error
	RecordRetirement(ctx context.Context, name ci.RunnerName) error
	ForgetRunner(ctx context.Context, name ci.RunnerName) error
	RecordRunnerFailure(ctx context.Context, name ci.RunnerName, message string) error

	// RecordRunnerList takes in a list that was asked for at a time, and returns the runners to remove.
	RecordRunnerList(ctx context.Context, source ci.SourceID, listed []ci.ListedRunner, asked time.Time) (ci.Strays, error)
}

// Config is what a Scaler needs.
type Config struct {
	Backend Backend
	Forges  *forge.Opener

	// HoldsLease reports whether this controller may still act for the model.
	HoldsLease func() bool

	// ObserveWait is told how long each job has waited for its machine.
	ObserveWait func(ci.Wait)

	Logger loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Forges == nil || c.HoldsLease == nil || c.ObserveWait == nil {
		return errors.NotValidf("nil Backend, Forges, HoldsLease or ObserveWait")
	}
	return nil
}

func (c Config) observe(waits []ci.Wait) {
	for _, wait := range waits {
		c.ObserveWait(wait)
	}
}
