package scripts

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/lockfile"
)

// runnerArgument makes the test binary act as a script runner, as "croft agent mind" does.
const runnerArgument = "script-runner"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == runnerArgument {
		if err := RunScript(Dir(os.Args[2]), os.Stdin, os.Stdout); err != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
	m.Run()
}

func newTestHost(t *testing.T) *Host {
	t.Helper()
	executable, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	host := NewHost(Dir(dir), executable, runnerArgument, dir)
	t.Cleanup(func() { assert.NoError(t, host.KillAll(context.WithoutCancel(t.Context()))) })
	return host
}

func runToEnd(t *testing.T, host *Host, launch work.Launch) work.Progress {
	t.Helper()
	require.NoError(t, host.Start(t.Context(), launch))
	<-host.Changes()
	return host.Progress(launch.Source)
}

func loggedTexts(host *Host, source work.Source) []string {
	var texts []string
	for _, line := range host.Spool().Read(source, 0) {
		texts = append(texts, line.Text)
	}
	return texts
}

func awaitFirstLine(t *testing.T, host *Host, source work.Source) {
	t.Helper()
	require.Eventually(t, func() bool { return len(loggedTexts(host, source)) > 0 }, time.Minute, time.Millisecond)
}

func TestTheRecordSaysHowAScriptEnded(t *testing.T) {
	tests := []struct {
		name   string
		script work.Script
		want   work.Progress
	}{
		{name: "well", script: "echo a; echo b >&2", want: work.Progress{LastLines: "a | b"}},
		{name: "at its first failure", script: "(exit 3); echo later", want: work.Progress{Failure: "exited with 3"}},
		{name: "by a signal", script: "kill -USR2 $$", want: work.Progress{Failure: "was ended by SIGUSR2"}},
		{
			name:   "with its own interpreter",
			script: "#!/bin/sh\nfalse; echo later",
			want:   work.Progress{LastLines: "later"},
		},
		{
			name:   "without its interpreter",
			script: "#!/no/such/shell",
			want:   work.Progress{Failure: "could not be started: the machine lacks its interpreter"},
		},
		{name: "busy", script: `touch "$CROFT_BUSY_FILE"`, want: work.Progress{WasBusy: true}},
		{name: "with a secret", script: "echo $TOKEN", want: work.Progress{LastLines: "***"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			host := newTestHost(t)

			got := runToEnd(t, host, work.Launch{
				Source:  work.Run,
				Script:  test.script,
				Env:     map[string]string{"TOKEN": "the-secret"},
				Secrets: []string{"the-secret"},
			})

			assert.NotZero(t, got.Ended)
			test.want.Begun = got.Begun
			test.want.Ended = got.Ended
			assert.Equal(t, test.want, got)
			assert.False(t, host.Busy())
		})
	}
}

func TestAScriptThatMayRunOnceIsNotStartedAgain(t *testing.T) {
	for once, want := range map[bool][]string{true: {"ran"}, false: {"ran", "ran"}} {
		host := newTestHost(t)
		for range 2 {
			runToEnd(t, host, work.Launch{Source: work.Run, Script: "echo ran", Once: once})
		}
		assert.Equal(t, want, loggedTexts(host, work.Run))
	}
}

func TestARunnerThatFailsSaysWhyAndRecordsNoStart(t *testing.T) {
	host := newTestHost(t)

	err := host.Start(t.Context(), work.Launch{Source: work.Run, Script: "true", User: "no-such-user"})

	assert.EqualError(t, err, `the machine has no user "no-such-user"; have setup add it (exit status 1)`)
	assert.Zero(t, host.Progress(work.Run))
}

func TestALaterAgentCanStopOrKillAScript(t *testing.T) {
	for wantFailure, end := range map[string]func(*Host, work.Source){
		"was ended by SIGTERM": (*Host).Stop,
		"was ended by SIGKILL": (*Host).Kill,
	} {
		host := newTestHost(t)
		require.NoError(t, host.Start(t.Context(), work.Launch{Source: work.Run, Script: "echo ready; exec sleep 60"}))
		awaitFirstLine(t, host, work.Run)

		laterAgent := NewHost(host.Dir)
		assert.True(t, laterAgent.Progress(work.Run).Running())
		end(laterAgent, work.Run)

		<-host.Changes()
		assert.Equal(t, wantFailure, laterAgent.Progress(work.Run).Failure)
	}
}

func TestWhatSetupLeavesRunningIsStillLoggedUntilItIsKilled(t *testing.T) {
	host := newTestHost(t)
	const script = `(until [ -e go ]; do sleep 0.01; done; echo late; exec sleep 60) &`
	progress := runToEnd(t, host, work.Launch{Source: work.Setup, Script: script})
	require.Empty(t, progress.Failure)

	require.NoError(t, os.WriteFile(filepath.Join(host.WorkDir(), "go"), nil, 0o600))
	awaitFirstLine(t, host, work.Setup)

	require.NoError(t, host.KillAll(t.Context()))
	runnerPID, err := lockfile.Holder(host.lockPath(work.Setup))
	require.NoError(t, err)
	assert.Zero(t, runnerPID)
}

func TestAScriptWithoutARunnerIsLostAndNotBusy(t *testing.T) {
	host := newTestHost(t)
	require.NoError(t, host.MakeDirs())
	recordPath := filepath.Join(string(host.Dir), "scripts/run.json")
	require.NoError(t, os.WriteFile(recordPath, []byte(`{"begun": "2026-01-02T03:04:05Z"}`), 0o600))
	require.NoError(t, os.WriteFile(host.busyFile(), nil, 0o600))

	progress := host.Progress(work.Run)

	assert.True(t, progress.Lost)
	assert.False(t, progress.Running())
	assert.False(t, host.Busy())

	require.NoError(t, host.Forget(t.Context()))
	assert.Zero(t, host.Progress(work.Run))
}

func TestTheRecordOfAnEarlierReleaseCanBeRead(t *testing.T) {
	dir := Dir(t.TempDir())
	require.NoError(t, dir.MakeDirs())
	const stored = `{"begun": "2026-01-02T03:04:05Z", "ended": "2026-01-02T03:04:06Z", "failure": "exited with 1",
		"last_lines": "oops", "was_busy": true, "group": 42, "birth": "1234"}`
	require.NoError(t, os.WriteFile(filepath.Join(string(dir), "scripts/setup.json"), []byte(stored), 0o600))

	begun := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	assert.Equal(t, record{
		Begun:           begun,
		Ended:           begun.Add(time.Second),
		Failure:         "exited with 1",
		LastLines:       "oops",
		WasBusy:         true,
		ProcessGroup:    42,
		LeaderStartTime: "1234",
	}, dir.readRecord(work.Setup))
}
