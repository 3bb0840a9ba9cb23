// Package upgrader replaces a machine's agent when a user asks for that. It is not offered to other
// programs.
//
// An upgrade spans two agents, and the upgrader runs in both. In the old agent it downloads the new
// program, puts that on trial, and exits. In the new agent it accepts the trial and reports
// success. If the trial fails, the old agent runs again and reports why. Package programs has the
// trial's rules. Begin with Upgrader.reconcile.
package upgrader

import (
	"context"
	"io"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/internal/programs"
)

const (
	// acceptDelay is how long a new agent must live after it has joined, before it accepts its
	// trial. Its other workers take up their work meanwhile, so an agent that crashes in them is
	// rejected.
	acceptDelay = 2 * time.Second

	// minTrialTimeout leaves a new agent the time to join, and then to wait for acceptDelay.
	minTrialTimeout = 2 * acceptDelay
)

// Backend is the controller, which has the record of the agent's machine, and the agents' programs.
type Backend interface {
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)

	// Upgrade says which program an agent on a platform is to become.
	Upgrade(ctx context.Context, platform launch.Platform) (provision.Upgrade, error)
	Download(ctx context.Context, sha256 string, to io.Writer) error

	// EndUpgrade reports the end of the pending upgrade. failure is "" for success.
	EndUpgrade(ctx context.Context, failure string) error
}

// Config is what an upgrader needs.
type Config struct {
	Backend Backend
	Dir     programs.Dir

	// Executable is the path of the program that runs now.
	Executable string

	// Supervised reports whether a supervisor would start the agent again.
	Supervised func() bool

	// Restart ends the agent, so that its supervisor starts the next.
	Restart func()
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Dir == "" || c.Executable == "" || c.Supervised == nil || c.Restart == nil {
		return errors.NotValidf("empty Backend, Dir, Executable, Supervised or Restart")
	}
	return nil
}

// Upgrader is the worker that carries out the upgrades of its own agent.
type Upgrader struct {
	catacomb catacomb.Catacomb
	config   Config
}

// New starts an upgrader.
func New(config Config) (*Upgrader, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	u := &Upgrader{config: config}
	if err := loop.Start(&u.catacomb, u.loop); err != nil {
		return nil, err
	}
	return u, nil
}

// Kill asks the upgrader to stop.
func (u *Upgrader) Kill() { u.catacomb.Kill(nil) }

// Wait returns once the upgrader has stopped.
func (u *Upgrader) Wait() error { return u.catacomb.Wait() }

func (u *Upgrader) loop(ctx context.Context) error {
	return loop.Follow(&u.catacomb, u.config.Backend.WatchSelf(), func([]struct{}) error {
		return u.reconcile(ctx)
	})
}

// reconcile takes the next step of an upgrade, if one is pending.
func (u *Upgrader) reconcile(ctx context.Context) error {
	self, err := u.config.Backend.Self(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}

	// The controller has answered, so this agent has joined.
	if err := u.acceptOwnTrial(ctx); err != nil {
		return errors.Trace(err)
	}
	if !upgradeIsPending(self) {
		u.config.Dir.ClearTrialFailure()
		return nil
	}

	trialBegun, upgradeErr := u.beginTrial(ctx)
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	if trialBegun {
		u.config.Restart()
		<-ctx.Done()
		return nil
	}
	return u.endUpgrade(ctx, self, upgradeErr)
}

func upgradeIsPending(self provision.Self) bool {
	return self.Machine.Agent.Upgrade == machine.UpgradePending
}

// acceptOwnTrial makes the running program the current one, if it is an upgrade on trial.
func (u *Upgrader) acceptOwnTrial(ctx context.Context) error {
	if !u.config.Dir.IsUnacceptedUpgrade(u.config.Executable) {
		return nil
	}
	select {
	case <-time.After(acceptDelay):
		return u.config.Dir.AcceptTrial()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// beginTrial puts the program that the controller wants on trial. It begins none, and returns no
// error, if that program runs already or the upgrade is no longer wanted. An error is the reason
// for which the upgrade has failed.
func (u *Upgrader) beginTrial(ctx context.Context) (begun bool, _ error) {
	wanted, err := u.config.Backend.Upgrade(ctx, launch.Here())
	if err != nil {
		return false, err
	}
	if hasChecksum(u.config.Executable, wanted.SHA256) {
		return false, nil
	}
	if failure := u.config.Dir.TrialFailure(); failure != "" {
		return false, errors.New(failure) // The supervisor has fallen back to this agent.
	}
	if !u.config.Supervised() {
		return false, errors.New("it has no supervisor to start the new one; start it with: croft agent start")
	}
	if err := u.download(ctx, wanted.SHA256); err != nil {
		return false, errors.Annotate(err, "cannot fetch the new one")
	}

	// A download takes time. If the machine's removal has begun meanwhile, the agent stays for
	// that.
	self, err := u.config.Backend.Self(ctx)
	if err != nil {
		return false, err
	}
	if !upgradeIsPending(self) {
		return false, nil
	}

	if err := u.config.Dir.BeginTrial(wanted.SHA256, max(wanted.JoinTimeout, minTrialTimeout)); err != nil {
		return false, errors.Trace(err)
	}
	return true, nil
}

// endUpgrade reports how the upgrade has ended, and then cleans up after it.
func (u *Upgrader) endUpgrade(ctx context.Context, self provision.Self, upgradeErr error) error {
	var failure string
	if upgradeErr != nil {
		failure = upgradeErr.Error()
	}
	if err := u.config.Backend.EndUpgrade(ctx, failure); err != nil {
		return errors.Annotate(err, "cannot report on the upgrade")
	}

	u.config.Dir.ClearTrialFailure()

	// A container goes on using the program that its host had when the container booted.
	hasHadContainers := len(self.ContainerTypes) > 0
	if !hasHadContainers {
		u.config.Dir.Prune()
	}
	return nil
}
