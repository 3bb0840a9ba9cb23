// Package notifier tells a model's webhook of what needs a person. Begin with Notifier. Package
// core/alert decides what is told, and webhook.go makes the call.
//
// It is not offered to other programs.
package notifier

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/alert"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	// restTime is the least time between two looks at a model, however often it changes.
	restTime = time.Second

	// maxRetryDelay is the longest wait for a receiver that is away. The first is restTime.
	maxRetryDelay = time.Minute
)

// Backend is the record of one model.
type Backend interface {
	// WatchSettings watches the model's config and credentials. WatchSummary watches those too, with its pools and stacks.
	WatchSettings() watcher.Notify
	WatchSummary() watcher.Notify

	AlertFacts(ctx context.Context) (alert.Facts, error)
	Pool(ctx context.Context, name string) (inventory.PoolSnapshot, error)

	RecordSentAlert(ctx context.Context, subject alert.Subject) error
	ForgetSentAlerts(ctx context.Context, subjects []alert.Subject) error
}

// Config is what a notifier needs.
type Config struct {
	Backend  Backend
	Presence *presence.Model
	Logger   loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Presence == nil {
		return errors.NotValidf("nil Backend or Presence")
	}
	return nil
}

// Notifier is the worker. Nothing else waits for it, so a receiver that is away holds nothing up.
type Notifier struct {
	catacomb catacomb.Catacomb
	config   Config

	// retryDelay is the wait after the latest failed call, or 0 if that succeeded.
	retryDelay time.Duration

	// lastTrouble is what was last logged, so that one cause is logged once.
	lastTrouble string
}

// New starts a notifier.
func New(config Config) (*Notifier, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	n := &Notifier{config: config}
	if err := loop.Start(&n.catacomb, n.loop); err != nil {
		return nil, err
	}
	return n, nil
}

// Kill asks the notifier to stop.
func (n *Notifier) Kill() { n.catacomb.Kill(nil) }

// Wait returns once the notifier has stopped.
func (n *Notifier) Wait() error { return n.catacomb.Wait() }

func (n *Notifier) loop(ctx context.Context) error {
	settings := n.config.Backend.WatchSettings()
	summary := n.config.Backend.WatchSummary()
	if err := loop.Adopt(&n.catacomb, settings, summary); err != nil {
		return errors.Trace(err)
	}

	var next nextLook
	for {
		// A model without a webhook is not even read when its pools change.
		summaryChanges := summary.Changes()
		if !next.onChange {
			summaryChanges = nil
		}

		isOpen := true
		select {
		case <-n.catacomb.Dying():
			return n.catacomb.ErrDying()
		case _, isOpen = <-settings.Changes():
		case _, isOpen = <-summaryChanges:
		case <-next.timer:
		}
		if !isOpen {
			return loop.ErrWatcherClosed
		}

		var err error
		next, err = n.look(ctx)
		if err != nil {
			return errors.Annotate(err, "cannot tell what the webhook is to know")
		}
		if next.onChange {
			n.rest(ctx)
		}
	}
}

// A nextLook says what makes the notifier look again, besides a change of the model's settings.
type nextLook struct {
	onChange bool
	timer    <-chan time.Time
}

// look tells the webhook of all that is due.
func (n *Notifier) look(ctx context.Context) (nextLook, error) {
	facts, err := n.config.Backend.AlertFacts(ctx)
	if err != nil {
		return nextLook{}, err
	}
	if facts.Webhook == "" {
		n.noteTrouble(facts.Trouble)
		return nextLook{}, nil
	}
	facts.Pools, err = n.assessPools(ctx, facts.Summary)
	if err != nil {
		return nextLook{}, err
	}

	assessment := facts.Assess(time.Now())
	if len(assessment.Passed) > 0 {
		if err := n.config.Backend.ForgetSentAlerts(ctx, assessment.Passed); err != nil {
			return nextLook{}, err
		}
	}
	for _, due := range assessment.Due {
		if err := post(ctx, facts.Webhook, facts.Summary.Model.Name, due); err != nil {
			n.noteTrouble(err.Error())
			n.retryDelay = min(max(2*n.retryDelay, restTime), maxRetryDelay)
			return nextLook{timer: time.After(n.retryDelay)}, nil
		}
		n.noteTrouble("")
		n.retryDelay = 0
		if err := n.config.Backend.RecordSentAlert(ctx, due.Subject); err != nil {
			return nextLook{}, err
		}
	}
	return nextLook{onChange: true, timer: time.After(time.Until(assessment.Again))}, nil
}

func (n *Notifier) assessPools(ctx context.Context, summary status.Summary) (map[string]status.Pool, error) {
	agents := n.config.Presence
	pools := map[string]status.Pool{}
	for _, pool := range summary.Pools {
		snapshot, err := n.config.Backend.Pool(ctx, pool.Name)
		if errors.Is(err, errors.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		members := make([]*status.Member, len(snapshot.Members))
		for i, record := range snapshot.Members {
			members[i] = &status.Member{Machine: record, Connected: record.Agent.Joined && agents.Status(record.ID).Connected}
		}
		pools[pool.Name] = summary.Assess(snapshot.Pool, members, agents.Awake(), time.Now())
	}
	return pools, nil
}

// rest lets the watchers gather what changes meanwhile.
func (n *Notifier) rest(ctx context.Context) {
	select {
	case <-time.After(restTime):
	case <-ctx.Done():
	}
}

func (n *Notifier) noteTrouble(trouble string) {
	if trouble != "" && trouble != n.lastTrouble {
		n.config.Logger.Warningf("cannot call the webhook: %s", trouble)
	}
	n.lastTrouble = trouble
}
