package jobs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// commandTimeout is the time after which a command is killed.
const commandTimeout = 3 * waitTimeout

// A commandResult is what a command has printed, and its exit code.
type commandResult struct {
	stdout   string
	stderr   string
	exitCode int
}

// command returns a croft command that is yet to be started.
func (f *fixture) command(args ...string) *exec.Cmd {
	// The test's own context would not do, because it is canceled before cleanUp runs its command.
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	f.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, croftPath, args...)
	command.Dir = f.dir
	command.Env = f.env
	return command
}

// run runs a croft command that may fail.
func (f *fixture) run(args ...string) commandResult {
	var stdout, stderr bytes.Buffer
	command := f.command(args...)
	command.Stdout = &stdout
	command.Stderr = &stderr
	_ = command.Run() // A command that could not be started has the exit code -1.
	return commandResult{
		stdout:   stdout.String(),
		stderr:   stderr.String(),
		exitCode: command.ProcessState.ExitCode(),
	}
}

// croft runs a command that must succeed, and returns its standard output.
func (f *fixture) croft(args ...string) string {
	f.t.Helper()
	result := f.run(args...)
	require.Zerof(f.t, result.exitCode, "the exit code of croft %v:\n%.3000s%.3000s", args, result.stdout, result.stderr)
	return result.stdout
}

// croftExits runs a command that must exit with a code, and whose standard error must match a
// pattern. It returns the standard output, followed by the standard error.
func (f *fixture) croftExits(wantCode int, stderrPattern string, args ...string) string {
	f.t.Helper()
	result := f.run(args...)
	require.Equalf(f.t, wantCode, result.exitCode, "the exit code of croft %v:\n%.3000s%.3000s", args, result.stdout, result.stderr)
	require.Regexp(f.t, stderrPattern, result.stderr)
	return result.stdout + result.stderr
}

// croftJSON runs a command that must succeed, with --format=json, and decodes its output.
func croftJSON[T any](f *fixture, args ...string) T {
	f.t.Helper()
	output := f.croft(append(args, "--format=json")...)
	var decoded T
	require.NoError(f.t, json.Unmarshal([]byte(output), &decoded))
	return decoded
}

// awaitOutput repeats a command, which must succeed each time, until its output has the text.
func (f *fixture) awaitOutput(text string, args ...string) {
	f.t.Helper()
	poller.NoError(f.t, func() error {
		if output := f.croft(args...); !strings.Contains(output, text) {
			return fmt.Errorf("croft %v does not print %q:\n%.3000s", args, text, output)
		}
		return nil
	})
}

// runEngine runs the fixture's engine without Croft, in one of the fixture's directories. The engine
// must succeed, and runEngine returns all that it printed.
func (f *fixture) runEngine(dir string, args ...string) string {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), waitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, f.enginePath(), args...)
	command.Dir = f.path(dir)
	command.Env = append(slices.Clone(f.env), "CHECKPOINT_DISABLE=1")
	output, err := command.CombinedOutput()
	require.NoErrorf(f.t, err, "%s %v:\n%s", f.engine, args, output)
	return string(output)
}

// enginePath returns the path of the fixture's engine.
func (f *fixture) enginePath() string {
	f.t.Helper()
	path, err := parts.Engine(f.engine)
	require.NoError(f.t, err)
	return path
}

// requireContainsNone ends the test if a text has any of the unwanted strings.
func requireContainsNone(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		require.NotContains(t, text, s)
	}
}
