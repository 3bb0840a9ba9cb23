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

func TestRunWaitsForSetupWhichSurvivesTheAgentsRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Setup: "setup", Run: "run"})
		m.start()
		m.start()
		assert.Equal(t, inventory.Report{Status: machine.AgentPending, Message: "setup is running"}, m.status.report)
		assert.Zero(t, m.starts(work.Run))

		m.end(work.Setup, succeeded)

		want := inventory.Report{Status: machine.AgentStarted, Run: inventory.Run{Status: machine.RunRunning}}
		assert.Equal(t, want, m.status.report)
		assert.Equal(t, 1, m.starts(work.Setup))
	})
}

func TestASetupThatFailsIsNotRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Setup: "setup", Run: "run"})
		m.start()
		m.setBusy(true)
		m.end(work.Setup, failed)
		m.start()

		want := inventory.Report{Status: machine.AgentFailed, Message: "setup exited with 1: oops"}
		assert.Equal(t, want, m.status.report)
		assert.Equal(t, 1, m.starts(work.Setup))
		assert.Zero(t, m.starts(work.Run))
	})
}

func TestASetupThatCannotBeStartedIsTriedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Setup: "setup"})
		m.host.startErr = errors.New("no space")
		m.start()
		m.sendSpec()

		assert.Equal(t, "cannot start setup: no space", m.status.report.Message)
		assert.Equal(t, 1, m.starts(work.Setup))
	})
}

func TestSetupFailsAtItsTimeoutOrTenSecondsLaterIfItCannotBeKilled(t *testing.T) {
	for script, failsAfter := range map[work.Script]time.Duration{"slow": time.Hour, "hung": time.Hour + 10*time.Second} {
		synctest.Test(t, func(t *testing.T) {
			m := newTestMachine(t, work.Recipe{Setup: script})
			m.start()

			m.wait(failsAfter - time.Nanosecond)
			assert.Equal(t, machine.AgentPending, m.status.report.Status)

			m.wait(time.Nanosecond)
			want := inventory.Report{Status: machine.AgentFailed, Message: "setup did not end within 1h"}
			assert.Equal(t, want, m.status.report)
		})
	}
}

func TestOnlyAScriptThatWasSeenToFailLateHasTimedOut(t *testing.T) {
	begun := time.Unix(1, 0)
	late := begun.Add(time.Minute)
	for progress, want := range map[work.Progress]bool{
		{Begun: begun}: true,
		{Begun: begun, Ended: late, Failure: "killed"}:                       true,
		{Begun: begun, Ended: late.Add(-time.Nanosecond), Failure: "exited"}: false,
		{Begun: begun, Ended: late}:                                          false,
		{Begun: begun, Ended: late, Failure: "was cut short", Lost: true}:    false,
	} {
		assert.Equal(t, want, timedOut(progress, time.Minute), "%+v", progress)
	}
}

func TestSetupWaitsForCredentialsThatAreWithheld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Setup: "setup"})
		m.spec.kit.Withheld = "no grant"
		m.start()
		assert.Equal(t, inventory.Report{Status: machine.AgentFailed, Message: "no grant"}, m.status.report)

		m.spec.kit.Withheld = ""
		m.sendSpec()
		assert.True(t, m.isRunning(work.Setup))
	})
}

func TestSecretsStayPutSinceRunDoesNotGetThoseOfSetup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t, work.Recipe{Setup: "setup", Run: "run", User: "app"})
		m.spec.kit.Secrets = map[string]string{"FOR_RUN": "a"}
		m.spec.kit.SetupSecrets = map[string]string{"FOR_SETUP": "b"}
		m.start()
		m.end(work.Setup, succeeded)

		setup := m.host.launchesOf(work.Setup)[0]
		assert.Contains(t, setup.Env, "FOR_SETUP")
		assert.NotContains(t, setup.Env, "FOR_RUN")
		assert.Empty(t, setup.User)
		assert.True(t, setup.Once)

		run := m.host.launchesOf(work.Run)[0]
		assert.Contains(t, run.Env, "FOR_RUN")
		assert.NotContains(t, run.Env, "FOR_SETUP")
		assert.Equal(t, "app", run.User)
		assert.False(t, run.Once)
		assert.Equal(t, []string{"app"}, m.host.admitted)
	})
}
