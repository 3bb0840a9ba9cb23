package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRestartDelayDoublesUntilAnAgentStaysUp(t *testing.T) {
	tests := []struct{ previous, uptime, want time.Duration }{
		{previous: 0, want: 50 * time.Millisecond},
		{previous: 50 * time.Millisecond, want: 100 * time.Millisecond},
		{previous: 6400 * time.Millisecond, want: 10 * time.Second},
		{previous: 10 * time.Second, want: 10 * time.Second},
		{previous: time.Second, uptime: 3 * time.Second, want: 2 * time.Second},
		{previous: time.Second, uptime: 3*time.Second + time.Nanosecond, want: 50 * time.Millisecond},
	}
	for _, test := range tests {
		assert.Equal(t, test.want, restartDelay(test.previous, test.uptime), "%+v", test)
	}
}

func TestALockFileThatIsRemovedOrReplacedMeansUninstalled(t *testing.T) {
	path := filepath.Join(t.TempDir(), Lock)
	lock, err := os.Create(path)
	require.NoError(t, err)
	defer func() { _ = lock.Close() }()
	assert.False(t, isUninstalled(lock))

	require.NoError(t, os.Remove(path))
	assert.True(t, isUninstalled(lock))

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	assert.True(t, isUninstalled(lock))
}

func writeProgram(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
}

// newTestRunner returns a runner whose original agent writes its arguments to the file "ran".
func newTestRunner(t *testing.T) agentRunner {
	dir := t.TempDir()
	runner := agentRunner{dir: dir, originalProgram: filepath.Join(dir, "original"), children: newReaper()}
	t.Cleanup(runner.children.close)
	writeProgram(t, runner.originalProgram, "#!/bin/sh\necho \"$@\" >\"$4/ran\"\n")
	return runner
}

func TestAnUpgradeThatFailsItsTrialGivesWayToTheEarlierAgent(t *testing.T) {
	tests := []struct {
		program      string
		trialTimeout time.Duration
		wantFailure  string
	}{
		{
			program:      "no program",
			trialTimeout: time.Minute,
			wantFailure:  "the new one cannot be started: exec format error",
		},
		{
			program:      "#!/bin/sh\nexit 1\n",
			trialTimeout: time.Minute,
			wantFailure:  "the new one ended before it had joined",
		},
		{
			program:      "#!/bin/sh\nexec sleep 60\n",
			trialTimeout: time.Second,
			wantFailure:  "the new one did not join within 1s",
		},
	}
	for _, test := range tests {
		runner := newTestRunner(t)
		writeProgram(t, runner.upgrades().Path("new"), test.program)
		require.NoError(t, runner.upgrades().BeginTrial("new", test.trialTimeout))

		runner.runOnce(t.Context())
		assert.Equal(t, test.wantFailure, runner.upgrades().TrialFailure())

		runner.runOnce(t.Context())
		args, err := os.ReadFile(filepath.Join(runner.dir, "ran"))
		require.NoError(t, err)
		assert.Equal(t, "agent run --dir "+runner.dir+"\n", string(args))
	}
}

func TestAnUpgradeThatSoonBeginsAnotherDoesNotFailThatOne(t *testing.T) {
	runner := newTestRunner(t)
	const acceptAndBeginAnother = "#!/bin/sh\ncd \"$4/programs\" && mv trial current && ln -s next/croft trial\n"
	writeProgram(t, runner.upgrades().Path("new"), acceptAndBeginAnother)
	require.NoError(t, runner.upgrades().BeginTrial("new", time.Minute))

	runner.runOnce(t.Context())

	assert.Empty(t, runner.upgrades().TrialFailure())
	assert.Equal(t, "next/croft", runner.upgrades().OnTrial())
}

func TestAnAcceptedUpgradeThatCannotBeStartedGivesWayToTheOriginal(t *testing.T) {
	runner := newTestRunner(t)
	writeProgram(t, runner.upgrades().Path("new"), "no program")
	require.NoError(t, runner.upgrades().BeginTrial("new", time.Minute))
	require.NoError(t, runner.upgrades().AcceptTrial())

	runner.runOnce(t.Context())

	assert.FileExists(t, filepath.Join(runner.dir, "ran"))
}

func TestASupervisorThatStopsLeavesATrialOpen(t *testing.T) {
	runner := newTestRunner(t)
	writeProgram(t, runner.upgrades().Path("new"), "#!/bin/sh\nexec sleep 60\n")
	require.NoError(t, runner.upgrades().BeginTrial("new", time.Minute))
	stopped, stop := context.WithCancel(t.Context())
	stop()

	runner.runOnce(stopped)

	_, trialTimeout := runner.upgrades().ProgramToRun(runner.originalProgram)
	assert.Equal(t, time.Minute, trialTimeout)
}
