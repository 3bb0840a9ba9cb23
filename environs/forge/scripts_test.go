package forge_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/testing/simforge"
)

// runScript runs the script of a new runner. The runner's program is a shell script with a body, or is missing
// if that is empty.
func runScript(t *testing.T, forgeType ci.Type, body string) (dir, output string, _ error) {
	dir = filepath.Join(t.TempDir(), "it's $HOME")
	require.NoError(t, os.Mkdir(dir, 0o700))
	server := simforge.New(forgeType)
	source := sourceAt(server)
	source.Forge.Program = filepath.Join(dir, "runner")
	if body != "" {
		require.NoError(t, os.WriteFile(source.Forge.Program, []byte("#!/bin/sh\n"+body), 0o700))
	}
	registration, err := watch(t, server, source).Register(t.Context(), "web-0", source.Forge)
	require.NoError(t, err)

	command := exec.CommandContext(t.Context(), "sh", "-ec", string(registration.Script))
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"CROFT_DIR=" + dir,
		"CROFT_DRAIN_FILE=" + dir + "/drain",
		"CROFT_BUSY_FILE=" + dir + "/busy",
	}
	for name, value := range registration.Secrets {
		command.Env = append(command.Env, name+"="+value)
	}

	// A script may leave a watcher in the background, so its whole process group is ended.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	printed, err := command.CombinedOutput()
	if command.Process != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // The group may be empty already.
	}
	return dir, string(printed), err
}

func TestAMissingRunnerIsNamed(t *testing.T) {
	dir, output, err := runScript(t, ci.GitHub, "")
	require.Error(t, err)
	assert.Contains(t, output, "this machine has no program "+dir+"/runner;")
}

func TestGitHubsRunnerMarksItsMachineAsBusy(t *testing.T) {
	dir, output, err := runScript(t, ci.GitHub, `[ -n "$ACTIONS_RUNNER_INPUT_JITCONFIG" ] && "$ACTIONS_RUNNER_HOOK_JOB_STARTED"`)
	require.NoError(t, err, output)
	assert.FileExists(t, filepath.Join(dir, "busy"))
}

func TestGiteasRunnerMarksItsMachineAsBusyFromAnEmptyEnvironment(t *testing.T) {
	dir, output, err := runScript(t, ci.Gitea, `env -i "$CROFT_DIR/.croft-runner/busy"`)
	require.NoError(t, err, output)
	assert.FileExists(t, filepath.Join(dir, "busy"))
}

func TestGitLabsRunnerIsStoppedByTheSignalThatLetsAJobFinish(t *testing.T) {
	const runner = `trap 'echo quit; exit 0' QUIT; : >"$CROFT_DRAIN_FILE"; while :; do sleep 0.01; done`
	_, output, err := runScript(t, ci.GitLab, runner)
	require.NoError(t, err, output)
	assert.Equal(t, "quit\n", output)
}
