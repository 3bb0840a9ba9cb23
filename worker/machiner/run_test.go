package machiner

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

func TestTheRestartDelayDoublesUpToAMinuteWhileRunLastsUnderTenSeconds(t *testing.T) {
	const short = 10*time.Second - time.Millisecond
	runs := []struct{ uptime, wantDelay time.Duration }{
		{uptime: short, wantDelay: 250 * time.Millisecond},
		{uptime: short, wantDelay: 500 * time.Millisecond},
		{wantDelay: time.Second},
		{wantDelay: 2 * time.Second},
		{wantDelay: 4 * time.Second},
		{wantDelay: 8 * time.Second},
		{wantDelay: 16 * time.Second},
		{wantDelay: 32 * time.Second},
		{wantDelay: time.Minute},
		{wantDelay: time.Minute},
		{uptime: 10 * time.Second, wantDelay: 250 * time.Millisecond},
	}
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.start()
		for i, run := range runs {
			m.wait(run.uptime)
			m.end(work.Run, failed)

			m.wait(run.wantDelay - time.Nanosecond)
			assert.False(t, m.isRunning(work.Run), "restart %d is early", i+1)
			m.wait(time.Nanosecond)
			assert.True(t, m.isRunning(work.Run), "restart %d is late", i+1)
			assert.Equal(t, i+1, m.status.report.Run.Restarts)
		}
	})
}

func TestAFailureIsForgottenOnceRunHasBeenUpForTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.start()
		m.end(work.Run, failed)

		m.wait(250*time.Millisecond + 10*time.Second - time.Nanosecond)
		assert.Equal(t, "run exited with 1: oops", m.status.report.Run.Message)
		m.wait(time.Nanosecond)
		assert.Equal(t, inventory.Run{Status: machine.RunRunning, Restarts: 1}, m.status.report.Run)
	})
}

func TestWhatFollowsTheEndOfRunDependsOnOnExit(t *testing.T) {
	const failure = "run exited with 1: oops"
	tests := []struct {
		name    string
		onExit  work.OnExit
		outcome work.Progress
		want    inventory.Run
	}{
		{name: "exit", onExit: work.Restart, outcome: succeeded, want: inventory.Run{Status: machine.RunExited}},
		{
			name: "failure", onExit: work.Restart, outcome: failed,
			want: inventory.Run{Status: machine.RunFailed, Message: failure},
		},
		{
			name: "a reboot starts it at once", onExit: work.Restart, outcome: rebooted,
			want: inventory.Run{Status: machine.RunRunning, Restarts: 1},
		},
		{
			name: "single use, exit", onExit: work.Replace, outcome: succeeded,
			want: inventory.Run{Status: machine.RunExited, Final: true},
		},
		{
			name: "single use, failure", onExit: work.Replace, outcome: failed,
			want: inventory.Run{Status: machine.RunFailed, Message: failure, Final: true},
		},
		{
			name: "single use, reboot", onExit: work.Replace, outcome: rebooted,
			want: inventory.Run{Status: machine.RunFailed, Message: "run was cut short", Final: true},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newTestMachine(t, work.Recipe{Run: "run"})
				m.spec.Instructions.OnExit = test.onExit
				m.start()

				m.end(work.Run, test.outcome)
				assert.Equal(t, test.want, m.status.report.Run)

				m.wait(time.Hour)
				assert.Equal(t, test.onExit == work.Restart, m.isRunning(work.Run))
			})
		})
	}
}

func TestAChangeToSingleUseMakesTheLastEndFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.start()
		m.end(work.Run, work.Progress{WasBusy: true})

		m.spec.Instructions.OnExit = work.Replace
		m.sendSpec()
		m.wait(time.Hour)

		assert.Equal(t, inventory.Run{Status: machine.RunExited, Final: true}, m.status.report.Run)
		assert.True(t, m.status.report.WasBusy)
		assert.Equal(t, 1, m.starts(work.Run))
	})
}

func TestARunThatCannotBeStartedIsBackedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.host.startErr = errors.New("no space")
		m.start()

		m.wait(250*time.Millisecond + 500*time.Millisecond)

		want := inventory.Run{Status: machine.RunFailed, Message: "cannot start run: no space"}
		assert.Equal(t, want, m.status.report.Run)
		assert.Equal(t, 3, m.starts(work.Run))
	})
}

func TestRunIsNotStartedWithoutItsCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Run: "run"})
		m.spec.kit.Withheld = "no grant"
		m.start()

		assert.Equal(t, "cannot start run: no grant", m.status.report.Run.Message)
		assert.Zero(t, m.starts(work.Run))
	})
}
