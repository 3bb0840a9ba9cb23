package commands

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/cmd/internal/home"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/plugin"
	"github.com/croftworks/croft/environs/process"
	"github.com/croftworks/croft/environs/ssh"
	"github.com/croftworks/croft/testing/testfiles"
)

// useNewHome makes the environment name a home that does not exist yet, and no login or model.
func useNewHome(t *testing.T) home.Home {
	dir := filepath.Join(t.TempDir(), "home")
	t.Setenv("CROFT_HOME", dir)
	for _, name := range []string{tokenVariable, modelVariable, databaseVariable} {
		t.Setenv(name, "")
	}
	return home.Home(dir)
}

// A testSession is a session whose output can be read back.
type testSession struct {
	*session
	data, notes strings.Builder
}

// newTestSession returns a session that reads from stdin, on a host that cannot run containers.
func newTestSession(stdin *os.File) *testSession {
	s := &testSession{}
	s.session = &session{
		Config: Config{
			Providers: environs.Providers{process.Provider{}, plugin.Provider{}, ssh.Provider{}},
			ProbeOCI:  func(context.Context, string) error { return errors.New("no runc") },
		},
		stdin:  stdin,
		stdout: &s.data,
		stderr: &s.notes,
		format: output.AsTable,
	}
	return s
}

// pipedInput returns a standard input that is no terminal.
func pipedInput(t *testing.T, content string) *os.File {
	path := testfiles.Write(t, filepath.Join(t.TempDir(), "stdin"), content)
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// typedInput returns a terminal on which a user has typed some text.
func typedInput(t *testing.T, typed string) *os.File {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = keyboard.Close()
		_ = terminal.Close()
	})
	_, err = keyboard.WriteString(typed)
	require.NoError(t, err)
	return terminal
}

// A result is what one run of croft has given.
type result struct {
	code           int
	stdout, stderr string
}

// runWithInput runs a command line, whose words are separated by spaces, as croft does.
func runWithInput(ctx context.Context, stdin *os.File, commandLine string) result {
	s := newTestSession(stdin)
	defer s.disconnect()
	code := s.execute(ctx, strings.Fields(commandLine))
	return result{code: code, stdout: s.data.String(), stderr: s.notes.String()}
}

// run runs a command line as a script does, with an empty input.
func run(t *testing.T, commandLine string) result {
	return runWithInput(t.Context(), pipedInput(t, ""), commandLine)
}

// mustRun runs a command line that must succeed.
func mustRun(t *testing.T, commandLine string) result {
	t.Helper()
	got := run(t, commandLine)
	require.Equal(t, exitOK, got.code, "croft %s: %s", commandLine, got.stderr)
	return got
}

// assertFails checks a command line's exit code, and a part of its message.
func assertFails(t *testing.T, commandLine string, wantCode int, wantMessage string) {
	t.Helper()
	got := run(t, commandLine)
	assert.Equal(t, wantCode, got.code, commandLine)
	assert.Contains(t, got.stderr, wantMessage, commandLine)
}

func TestModelIsChosenByFlagThenVariableThenSwitch(t *testing.T) {
	s := &session{home: useNewHome(t)}
	assert.Equal(t, "default", s.modelName())

	require.NoError(t, s.home.SaveModel("switched"))
	assert.Equal(t, "switched", s.modelName())

	t.Setenv(modelVariable, "variable")
	assert.Equal(t, "variable", s.modelName())
	assert.Empty(t, s.modelSuffix(), "a suggested command finds the same model by itself")

	s.modelFlag = "flag"
	assert.Equal(t, "flag", s.modelName())
	assert.Equal(t, " -m flag", s.modelSuffix())
}

func TestTextForAPersonKeepsOutOfTheWayOfJSON(t *testing.T) {
	s := newTestSession(nil)
	assert.Same(t, &s.data, s.humanOutput())

	s.format = output.AsJSON
	assert.Same(t, &s.notes, s.humanOutput())
}
