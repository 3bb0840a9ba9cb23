// Package machiner does a machine's work, and keeps its record in step. It is not
// offered to other programs.
//
// The machiner talks to the controller, and may wait for it. Its workload never does, so
// run is restarted on time while the controller is away.
package machiner

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of the agent's own machine.
type Backend interface {
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)

	// WatchSettings also watches the machine's terms and its credentials.
	WatchSettings() watcher.Notify
	Kit(ctx context.Context, withFiles bool) (work.Kit, error)

	Report(ctx context.Context, report inventory.Report) error
	SetStopped(ctx context.Context) error
}

// Host runs scripts so that they outlive the agent, and remembers how they ended.
type Host interface {
	// Place puts files in place, unless it has done so before.
	Place(files []work.File) error

	// Admit lets a user write in the scripts' directory, and read the files.
	Admit(user string, files []work.File) error

	// Start returns once Look knows of the start.
	Start(ctx context.Context, launch work.Launch) error
	Look(source work.Source) work.Progress

	// Stop sends a script's processes SIGTERM, and Kill sends SIGKILL.
	Stop(source work.Source)
	Kill(source work.Source)

	Busy() bool

	// Changes says that it is worth looking again.
	Changes() <-chan struct{}
}

// Config is what a machiner needs.
type Config struct {
	Backend Backend
	Host    Host
	Version string

	// Poll is how often a pool's machine looks for what its host does not announce. 0 is never.
	Poll time.Duration

	// Stop does what must come before the machine is dead, and then calls tell. With uninstall,
	// that includes taking the agent off its host.
	Stop func(ctx context.Context, uninstall bool, tell func(context.Context) error) error
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Host == nil || c.Stop == nil {
		return errors.NotValidf("nil Backend, Host or Stop")
	}
	return nil
}

// Machiner hands a workload its orders, reports how that stands, and ends a machine that is dying.
type Machiner struct {
	catacomb catacomb.Catacomb
	config   Config

	brief    brief
	hasKit   bool
	workload *workload
	standing standing
	reported inventory.Report

	// askAgain is when the patience of the last orders ends, on this host's clock.
	askAgain time.Time
}

// New starts a machiner.
func New(config Config) (*Machiner, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Machiner{config: config}
	return m, loop.Start(&m.catacomb, m.loop)
}

// Kill asks the machiner to stop. The machine's scripts keep running.
func (m *Machiner) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the machiner has stopped.
func (m *Machiner) Wait() error { return m.catacomb.Wait() }

func (m *Machiner) loop(ctx context.Context) error {
	self, settings := m.config.Backend.WatchSelf(), m.config.Backend.WatchSettings()
	if err := loop.Adopt(&m.catacomb, self, settings); err != nil {
		return errors.Trace(err)
	}
	// One reading answers the first event of both.
	<-self.Changes()
	<-settings.Changes()
	if err := m.read(ctx, true); err != nil {
		return err
	}
	var err error
	if m.workload, err = startWorkload(m.config.Host, m.config.Poll, m.brief); err == nil {
		err = m.catacomb.Add(m.workload)
	}
	for err == nil {
		ok := true
		// Only the controller knows how much of that time counts, and whether the model is paused.
		var patienceEnds <-chan time.Time
		if m.brief.Instructions.Patience > 0 {
			patienceEnds = time.After(time.Until(m.askAgain))
		}
		select {
		case <-m.catacomb.Dying():
			return m.catacomb.ErrDying()
		case _, ok = <-self.Changes():
			err = m.read(ctx, false)
		case _, ok = <-settings.Changes():
			if m.brief.Machine.Pool != "" {
				err = m.read(ctx, true)
			}
		case <-patienceEnds:
			err = m.read(ctx, false)
		case m.standing = <-m.workload.standings:
		}
		if !ok {
			return loop.ErrWatcherClosed
		}
		if err == nil {
			err = m.reconcile(ctx)
		}
	}
	return errors.Trace(err)
}

func (m *Machiner) read(ctx context.Context, kitToo bool) (err error) {
	if m.brief.Self, err = m.config.Backend.Self(ctx); err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}
	m.askAgain = time.Now().Add(m.brief.Instructions.Patience)
	if kitToo && m.brief.Instructions.Scripted {
		kit, err := m.config.Backend.Kit(ctx, !m.hasKit)
		if err != nil {
			return errors.Annotate(err, "cannot read the machine's work")
		}
		if m.hasKit {
			kit.Files = m.brief.kit.Files
		}
		if kit.Withheld != "" {
			// A model that has lost a credential is no longer told its values, but teardown may still print them.
			kit.Masked = slices.Compact(slices.Sorted(slices.Values(append(kit.Masked, m.brief.kit.Masked...))))
		}
		m.brief.kit, m.hasKit = kit, true
	}
	if m.workload != nil {
		offer(m.workload.briefs, m.brief)
	}
	return nil
}

func (m *Machiner) reconcile(ctx context.Context) error {
	self, report := &m.brief.Self, m.standing.report
	if report.Status == "" || self.Machine.Life == machine.Dead {
		return nil
	}
	// What was read of the record may be older than the last report.
	if report.Version = m.config.Version; report != self.Machine.Report() || (report != m.reported && m.reported.Status != "") {
		if err := m.config.Backend.Report(ctx, report); err != nil {
			return errors.Annotate(err, "cannot report on the machine")
		}
		m.reported = report
	}
	if self.Machine.Life == machine.Dying && self.Containers == 0 && m.standing.drained {
		return errors.Annotate(m.config.Stop(ctx, self.Uninstall, m.config.Backend.SetStopped), "cannot mark the machine dead")
	}
	return nil
}

// offer puts a value in a channel with room for one, in the place of any that is unread.
// Only one goroutine may offer to a channel.
func offer[T any](to chan T, value T) {
	select {
	case <-to:
	default:
	}
	to <- value
}
