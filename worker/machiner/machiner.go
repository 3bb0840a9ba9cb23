// Package machiner runs a machine's scripts, and keeps the machine's record in step with them.
// It is not offered to other programs.
//
// It has two workers. Begin with Machiner, which talks to the controller, and may have to wait for
// it. Its child, the workload, drives the scripts and never talks to the controller. So the script
// run is restarted on time even while the controller is away.
package machiner

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// limitsInterval is how often a machiner asks whether the machine has reached a limit.
const limitsInterval = 2 * time.Second

// Machiner tells the workload what the controller wants, reports the workload's status, and marks
// a dying machine as dead once its work has ended.
type Machiner struct {
	catacomb catacomb.Catacomb
	config   Config
	workload *workload

	// spec is the latest that was read from the controller. hasKit is set once that includes a kit.
	spec   workSpec
	hasKit bool

	// status is the latest that the workload has sent. It is the zero value until the first.
	status workStatus

	// lastReport is what this machiner last told the controller, or nil if it has told nothing.
	lastReport *inventory.Report

	// busyWaitEnds is when the removal of a busy machine should stop waiting, by this host's clock.
	busyWaitEnds time.Time
}

// New starts a machiner.
func New(config Config) (*Machiner, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Machiner{config: config}
	if err := loop.Start(&m.catacomb, m.loop); err != nil {
		return nil, err
	}
	return m, nil
}

// Kill asks the machiner to stop. The machine's scripts keep running.
func (m *Machiner) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the machiner has stopped.
func (m *Machiner) Wait() error { return m.catacomb.Wait() }

func (m *Machiner) loop(ctx context.Context) error {
	self := m.config.Backend.WatchSelf()
	settings := m.config.Backend.WatchSettings()
	if err := loop.Adopt(&m.catacomb, self, settings); err != nil {
		return errors.Trace(err)
	}

	// One reading answers the first event of both watchers.
	<-self.Changes()
	<-settings.Changes()
	if err := m.readSelfAndKit(ctx); err != nil {
		return err
	}

	var err error
	m.workload, err = startWorkload(m.config, m.spec)
	if err != nil {
		return errors.Trace(err)
	}
	if err := m.catacomb.Add(m.workload); err != nil {
		return errors.Trace(err)
	}

	for {
		if err := m.handleNextEvent(ctx, self, settings); err != nil {
			return err
		}
		if err := m.reconcile(ctx); err != nil {
			return err
		}
	}
}

// handleNextEvent waits for news from the controller or from the workload, and takes it in.
func (m *Machiner) handleNextEvent(ctx context.Context, self, settings watcher.Notify) error {
	// When the wait for a busy machine seems over, the controller is asked again. Only that knows
	// how much of the time counts, and whether the model is paused.
	var busyWaitOver <-chan time.Time
	if m.spec.Instructions.BusyTimeLeft > 0 {
		busyWaitOver = time.After(time.Until(m.busyWaitEnds))
	}

	var limitsDue <-chan time.Time
	if m.config.ReachedLimits != nil {
		limitsDue = time.After(limitsInterval)
	}

	select {
	case <-m.catacomb.Dying():
		return m.catacomb.ErrDying()

	case _, ok := <-self.Changes():
		if !ok {
			return loop.ErrWatcherClosed
		}
		return m.updateWorkload(ctx, m.readSelf)

	case _, ok := <-settings.Changes():
		if !ok {
			return loop.ErrWatcherClosed
		}
		if m.spec.Machine.Pool == "" {
			return nil // Only a pool's machine has work that the settings bear on.
		}
		return m.updateWorkload(ctx, m.readSelfAndKit)

	case <-busyWaitOver:
		return m.updateWorkload(ctx, m.readSelf)

	case <-limitsDue:
		return nil

	case m.status = <-m.workload.statuses:
		return nil
	}
}

// updateWorkload has read bring the spec up to date, and passes the spec to the workload.
func (m *Machiner) updateWorkload(ctx context.Context, read func(context.Context) error) error {
	if err := read(ctx); err != nil {
		return err
	}
	m.workload.specs.put(m.spec)
	return nil
}

func (m *Machiner) readSelf(ctx context.Context) error {
	self, err := m.config.Backend.Self(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}
	m.spec.Self = self
	m.busyWaitEnds = time.Now().Add(self.Instructions.BusyTimeLeft)
	return nil
}

func (m *Machiner) readSelfAndKit(ctx context.Context) error {
	if err := m.readSelf(ctx); err != nil {
		return err
	}
	if !m.spec.Instructions.Scripted {
		return nil
	}

	withFiles := !m.hasKit
	kit, err := m.config.Backend.Kit(ctx, withFiles)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine's work")
	}
	if !withFiles {
		kit.Files = m.spec.kit.Files
	}
	if kit.Withheld != "" {
		// A model that has lost a credential is no longer told its values. Teardown may still print
		// them, so the values that were masked before stay masked.
		kit.Masked = slices.Concat(kit.Masked, m.spec.kit.Masked)
		slices.Sort(kit.Masked)
		kit.Masked = slices.Compact(kit.Masked)
	}
	m.spec.kit = kit
	m.hasKit = true
	return nil
}

// reconcile brings the controller's record in line with the workload's status.
func (m *Machiner) reconcile(ctx context.Context) error {
	hasStatus := m.status.report.Status != ""
	if !hasStatus || m.spec.Machine.Life == machine.Dead {
		return nil
	}
	if err := m.reportIfChanged(ctx); err != nil {
		return errors.Annotate(err, "cannot report on the machine")
	}

	mayStop := m.spec.Machine.Life == machine.Dying && m.spec.Containers == 0 && m.status.drained
	if !mayStop {
		return nil
	}
	err := m.config.Stop(ctx, m.spec.Uninstall, m.config.Backend.SetStopped)
	return errors.Annotate(err, "cannot mark the machine dead")
}

func (m *Machiner) reportIfChanged(ctx context.Context) error {
	report := m.status.report
	report.Version = m.config.Version
	report.Level = inventory.CurrentAgentLevel
	if m.config.ReachedLimits != nil {
		report.Message = text.Clauses(report.Message, m.config.ReachedLimits())
	}

	// Matching the record is not enough, since what was read of it may be older than the last
	// report.
	matchesRecord := report == m.spec.Machine.Report()
	matchesLastReport := m.lastReport == nil || report == *m.lastReport
	if matchesRecord && matchesLastReport {
		return nil
	}

	if err := m.config.Backend.Report(ctx, report); err != nil {
		return err
	}
	m.lastReport = &report
	return nil
}
