package terraform

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testRunID = "this-run"

// startScript starts a shell script as the apply of a job. It returns the directory of all jobs
// too.
func startScript(t *testing.T, script string) (process *Process, jobsDir string) {
	t.Helper()
	jobsDir = t.TempDir()
	jobDir := filepath.Join(jobsDir, "job")
	require.NoError(t, os.Mkdir(jobDir, 0o700))

	process, err := startProcess(filepath.Join(jobDir, "apply"), processSpec{
		program: "/bin/sh",
		args:    []string{"-c", script},
		env:     os.Environ(),
		dir:     jobDir,
		runID:   testRunID,
	})
	require.NoError(t, err)
	return process, jobsDir
}

func TestNoLostTerraformStateSinceAllWhoStopAnEngineSendOneSignal(t *testing.T) {
	// The script prints each SIGINT that it gets, and ends half a second after the last.
	process, jobsDir := startScript(t, `
		trap 'echo SIGINT; left=10' INT
		left=-1
		echo ready
		while [ $left != 0 ]; do sleep 0.05; left=$((left - 1)); done`)
	runGuardOf := func(runID string) { RunGuard(strings.NewReader(""), jobsDir, runID, time.Minute) }
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stoppers sync.WaitGroup
	stoppers.Go(func() {
		process.Supervise(StopPolicy{Interrupt: interrupted, Kill: t.Context(), ExitTimeout: time.Minute})
	})

	var lines []string
	err := process.Follow(func(event Event) {
		lines = append(lines, event.Text)
		switch len(lines) {
		case 1:
			runGuardOf("another-run") // This guard returns at once, since the engine is not its own.
			interrupt()
		case 2:
			stoppers.Go(func() { runGuardOf(testRunID) })
		}
	})
	stoppers.Wait()

	require.NoError(t, err)
	assert.Equal(t, []string{"ready", "SIGINT"}, lines)
	assert.True(t, process.Wait().Success())
}

func TestAnEngineThatIgnoresItsInterruptIsKilledAfterTheExitTimeout(t *testing.T) {
	process, _ := startScript(t, `trap '' INT; echo ready; exec sleep 60`)
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	killed := make(chan bool)
	go func() {
		killed <- process.Supervise(StopPolicy{Interrupt: interrupted, Kill: t.Context(), ExitTimeout: time.Millisecond})
	}()

	require.NoError(t, process.Follow(func(Event) { interrupt() }))

	assert.True(t, <-killed)
	assert.Equal(t, "signal: killed", process.Wait().String())
}

func TestALineThatIsTooLongIsCutAndCounted(t *testing.T) {
	process, _ := startScript(t, "head -c 3000000 /dev/zero; echo; printf last")
	go process.Supervise(StopPolicy{Interrupt: t.Context(), Kill: t.Context()})

	type line struct{ kept, cut, end int64 }
	var lines []line
	err := process.Follow(func(event Event) {
		lines = append(lines, line{kept: int64(len(event.Text)), cut: event.CutBytes, end: event.EndOffset})
	})

	require.NoError(t, err)
	assert.Equal(t, []line{
		{kept: 1 << 20, cut: 3_000_001 - 1<<20, end: 3_000_001},
		{kept: 4, cut: 0, end: 3_000_005},
	}, lines)
}
