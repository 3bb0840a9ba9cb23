package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
)

// A scriptedAgent is an environ whose agent program is a shell script that logs its arguments.
type scriptedAgent struct {
	environs.Environ
	dir string
}

func openWithScript(t *testing.T, script string) scriptedAgent {
	dir := t.TempDir()
	program := filepath.Join(dir, "croft")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$*\" >>\"$0.log\"\n"+script), 0o700))
	environ, err := Provider{}.Open(environs.OpenParams{
		Dir:         dir,
		AgentBinary: func(launch.Platform) (string, error) { return program, nil },
	})
	require.NoError(t, err)
	return scriptedAgent{Environ: environ, dir: dir}
}

func (s scriptedAgent) commands(t *testing.T) []string {
	log, err := os.ReadFile(filepath.Join(s.dir, "croft.log"))
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(log)), "\n")
}

func TestTheOnlyBaseIsTheHost(t *testing.T) {
	assert.NoError(t, runtime{}.Check(machine.Spec{}))
	assert.NoError(t, runtime{}.Check(machine.Spec{Base: "host"}))
	assert.EqualError(t, runtime{}.Check(machine.Spec{Base: "debian"}), `base "debian" is not available here; the only one is "host"`)
}

func TestAnAgentInheritsNoSecrets(t *testing.T) {
	got := agentEnvironment([]string{"PATH=/bin", "CROFT_TOKEN=secret", "PATHS=x", "SECRET=HOME", "TZ=a=b"})
	assert.Equal(t, []string{"PATH=/bin", "TZ=a=b"}, got)
	assert.NotNil(t, agentEnvironment([]string{"CROFT_TOKEN=secret"}))
}

func TestAnAgentIsUninstalledOnlyIfItHasContainers(t *testing.T) {
	for _, hasContainers := range []bool{false, true} {
		agent := openWithScript(t, "")
		started, err := agent.StartInstance(t.Context(), launch.Params{Token: instance.NewToken()})
		require.NoError(t, err)
		dir := filepath.Join(agent.dir, string(started.ID), "agent")
		assert.FileExists(t, filepath.Join(dir, launch.AgentFile))

		want := []string{"agent start --attach --dir " + dir, "agent halt --dir " + dir}
		if hasContainers {
			require.NoError(t, os.Mkdir(filepath.Join(dir, launch.ContainersDir), 0o700))
			want = append(want, "agent uninstall --dir "+dir)
		}
		require.NoError(t, agent.DestroyInstances(t.Context(), []instance.ID{started.ID}))
		assert.Equal(t, want, agent.commands(t))
	}
}

func TestALimitThatCannotBeEnforcedGetsANote(t *testing.T) {
	agent := openWithScript(t, "")
	for limit, wantNote := range map[string]bool{"": false, "cores=1": true, "mem=1G": true, "root-disk=1G": true} {
		wanted, err := constraints.Parse(limit)
		require.NoError(t, err)
		started, err := agent.StartInstance(t.Context(), launch.Params{Token: instance.NewToken(), Constraints: wanted})
		require.NoError(t, err)
		assert.Equal(t, wantNote, started.Note != "", limit)
	}
}

func TestAFailedStartQuotesTheAgent(t *testing.T) {
	agent := openWithScript(t, `[ "$2" != start ] || { echo "the disk is full" >&2; exit 3; }`)
	_, err := agent.StartInstance(t.Context(), launch.Params{Token: instance.NewToken()})
	assert.EqualError(t, err, "cannot start the agent: exit status 3: the disk is full")
}
