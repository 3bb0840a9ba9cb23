package upgrader_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/programs"
	"github.com/croftworks/croft/worker/upgrader"
)

const newProgram = "the new program"

var newChecksum = fmt.Sprintf("%x", sha256.Sum256([]byte(newProgram)))

// A controller wants its one agent upgraded to newProgram, until it is told how that has ended.
type controller struct {
	feeds watcher.Feeds[struct{}]

	// served is what a download gets.
	served string

	// failures has the argument of each EndUpgrade.
	failures []string
}

func (c *controller) WatchSelf() watcher.Notify { return c.feeds.Watch() }

func (c *controller) Self(context.Context) (provision.Self, error) {
	var self provision.Self
	if len(c.failures) == 0 {
		self.Machine.Agent.Upgrade = machine.UpgradePending
	}
	return self, nil
}

func (c *controller) Upgrade(context.Context, launch.Platform) (provision.Upgrade, error) {
	return provision.Upgrade{SHA256: newChecksum, JoinTimeout: time.Second}, nil
}

func (c *controller) Download(_ context.Context, _ string, to io.Writer) error {
	_, err := io.WriteString(to, c.served)
	return err
}

func (c *controller) EndUpgrade(_ context.Context, failure string) error {
	c.failures = append(c.failures, failure)
	return nil
}

// A testMachine has an agent's directory, and the program that the agent began with.
type testMachine struct {
	controller controller
	dir        programs.Dir
	oldProgram string
	supervised bool
	restarts   int
}

func newTestMachine(t *testing.T) *testMachine {
	m := &testMachine{dir: programs.Dir(t.TempDir()), oldProgram: filepath.Join(t.TempDir(), "croft"), supervised: true}
	m.controller.served = newProgram
	require.NoError(t, os.WriteFile(m.oldProgram, []byte("the old program"), 0o700))
	return m
}

// runAgent runs the upgrader of an agent that is the given program, for a time.
func (m *testMachine) runAgent(t *testing.T, program string, lifetime time.Duration) {
	t.Helper()
	u, err := upgrader.New(upgrader.Config{
		Backend:    &m.controller,
		Dir:        m.dir,
		Executable: program,
		Supervised: func() bool { return m.supervised },
		Restart:    func() { m.restarts++ },
	})
	require.NoError(t, err)
	time.Sleep(lifetime)
	synctest.Wait()
	require.NoError(t, worker.Stop(u))
}

func (m *testMachine) trialTimeout() time.Duration {
	_, timeout := m.dir.ProgramToRun(m.oldProgram)
	return timeout
}

func TestANewAgentAcceptsItsTrialOnceItHasLivedForTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t)
		m.runAgent(t, m.oldProgram, time.Minute)
		assert.Equal(t, 1, m.restarts)
		assert.Equal(t, 4*time.Second, m.trialTimeout())

		m.runAgent(t, m.dir.Path(newChecksum), 2*time.Second-time.Nanosecond)
		assert.NotZero(t, m.trialTimeout())
		assert.Empty(t, m.controller.failures)

		m.runAgent(t, m.dir.Path(newChecksum), 2*time.Second)
		assert.Zero(t, m.trialTimeout())
		assert.Equal(t, []string{""}, m.controller.failures)
		assert.FileExists(t, m.dir.Path(newChecksum))
	})
}

func TestTheOldAgentReportsARejectedTrialAndRemovesItsProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMachine(t)
		m.runAgent(t, m.oldProgram, time.Minute)
		require.True(t, m.dir.RejectTrial("it crashed"))

		m.runAgent(t, m.oldProgram, time.Minute)

		assert.Equal(t, []string{"it crashed"}, m.controller.failures)
		assert.Equal(t, 1, m.restarts)
		assert.Empty(t, m.dir.TrialFailure())
		assert.NoFileExists(t, m.dir.Path(newChecksum))
	})
}

func TestAnUpgradeThatCannotSucceedEndsWithoutARestart(t *testing.T) {
	for wantFailure, spoil := range map[string]func(*testMachine){
		"it has no supervisor":      func(m *testMachine) { m.supervised = false },
		"it has the wrong checksum": func(m *testMachine) { m.controller.served = "damaged" },
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newTestMachine(t)
			spoil(m)

			m.runAgent(t, m.oldProgram, time.Minute)

			require.Len(t, m.controller.failures, 1)
			assert.Contains(t, m.controller.failures[0], wantFailure)
			assert.Zero(t, m.restarts)
			assert.Zero(t, m.trialTimeout())
		})
	}
}
