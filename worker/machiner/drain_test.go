package machiner

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

func TestDrainWaitsWhileTheMachineIsBusyOrHasContainers(t *testing.T) {
	tests := []struct {
		name           string
		busy, hostBusy bool
		awaitsRunner   bool
		patience       time.Duration
		containers     int
		wantDrained    bool
		wantMessage    string
	}{
		{name: "idle", patience: time.Minute, wantDrained: true},
		{name: "busy", busy: true, patience: time.Nanosecond},
		{name: "its host is busy", hostBusy: true, patience: time.Minute},
		{name: "it has a container", containers: 1},
		{name: "its runner has not stopped", awaitsRunner: true, patience: time.Minute},
		{name: "its runner took too long", awaitsRunner: true, wantDrained: true},
		{name: "its host was busy too long", hostBusy: true, wantDrained: true},
		{
			name:        "busy too long",
			busy:        true,
			wantDrained: true,
			wantMessage: "it was still busy at busy-timeout; its work has been ended",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newTestMachine(t, work.Recipe{Run: "run"})
				m.start()
				m.setBusy(test.busy)
				m.spec.Instructions.HostBusy = test.hostBusy
				m.spec.Instructions.AwaitsRunner = test.awaitsRunner
				m.spec.Instructions.BusyTimeLeft = test.patience
				m.spec.Containers = test.containers

				m.remove()
				m.wait(time.Hour) // The workload never ends a wait by its own clock.

				assert.Equal(t, test.wantDrained, m.status.drained)
				assert.Equal(t, !test.wantDrained, m.isRunning(work.Run))
				assert.Equal(t, test.wantMessage, m.status.report.Message)
			})
		})
	}
}

func TestAJobThatIsTakenJustBeforeTheDrainFileExistsIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.host.beforeDrainFile = func() { m.host.busy = true }
		m.spec.Instructions.BusyTimeLeft = time.Minute
		m.start()
		assert.False(t, m.host.hasDrainFile)

		m.remove()

		assert.True(t, m.host.hasDrainFile)
		assert.True(t, m.isRunning(work.Run))
	})
}

func TestDrainKillsRunAtDrainTimeoutAndGivesUpOnItTenSecondsLater(t *testing.T) {
	for script, drainedAfter := range map[work.Script]time.Duration{"deaf": 30 * time.Second, "hung": 40 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			m := newTestMachine(t, work.Recipe{Run: script})
			m.spec.Instructions.OnExit = work.Replace
			m.start()
			m.remove()

			m.wait(drainedAfter - time.Nanosecond)
			assert.False(t, m.status.drained)
			assert.Equal(t, "waiting for run to end, for at most drain-timeout", m.status.report.Message)

			m.wait(time.Nanosecond)
			assert.True(t, m.status.drained)
			assert.Equal(t, machine.RunStopped, m.status.report.Run.Status)
			assert.False(t, m.status.report.Run.Final)
		})
	}
}

func TestDrainRunsTeardownLastAndItsFailureHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "deaf"})
		m.spec.Instructions.Teardown = "teardown"
		m.start()
		m.remove()
		assert.Zero(t, m.starts(work.Teardown))

		m.end(work.Run, succeeded)
		assert.Equal(t, "teardown is running", m.status.report.Message)
		assert.False(t, m.status.drained)

		m.end(work.Teardown, failed)
		assert.Equal(t, "teardown exited with 1: oops", m.status.report.Message)
		assert.True(t, m.status.drained)
		assert.Equal(t, 1, m.starts(work.Run))
	})
}

func TestDrainRunsTeardownOnlyIfSetupHadBegunOrThereIsNone(t *testing.T) {
	tests := []struct {
		name         string
		setup        work.Script
		lifeAtStart  machine.Life
		wantTeardown bool
	}{
		{name: "setup had begun", setup: "setup", lifeAtStart: machine.Alive, wantTeardown: true},
		{name: "setup had not begun", setup: "setup", lifeAtStart: machine.Dying},
		{name: "there is no setup", lifeAtStart: machine.Dying, wantTeardown: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newTestMachine(t, work.Recipe{Setup: test.setup, Run: "run"})
				m.spec.Instructions.Teardown = "teardown"
				m.spec.Machine.Life = test.lifeAtStart
				m.start()

				m.remove()

				assert.Equal(t, test.wantTeardown, m.isRunning(work.Teardown))
				assert.Zero(t, m.starts(work.Run))
			})
		})
	}
}
