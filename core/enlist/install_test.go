package enlist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// A testHost runs the scripts in a real shell, with a temporary directory in place of the agent's.
// It has its own id and sudo, so no script ever gains a privilege.
type testHost struct {
	t        *testing.T
	agentDir string
	bin      string
}

// newTestHost returns a host on which the user seems to be root.
func newTestHost(t *testing.T) testHost {
	host := testHost{t: t, agentDir: filepath.Join(t.TempDir(), "croft"), bin: t.TempDir()}
	host.setCommand("id", "echo 0")
	host.setCommand("sudo", "exit 1")
	return host
}

func (h testHost) setCommand(name, script string) {
	require.NoError(h.t, os.WriteFile(filepath.Join(h.bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

// run returns what a script prints, and its exit code.
func (h testHost) run(script string) (output string, exitCode int) {
	shell := exec.CommandContext(h.t.Context(), "sh", "-c", enlist.Shell)
	shell.Env = []string{"PATH=" + h.bin + ":" + os.Getenv("PATH")}
	shell.Stdin = strings.NewReader(strings.ReplaceAll(script, launch.AgentDir, h.agentDir))
	printed, err := shell.CombinedOutput()
	require.NotNil(h.t, shell.ProcessState, err)
	return string(printed), shell.ProcessState.ExitCode()
}

func (h testHost) mustRun(script string) string {
	h.t.Helper()
	output, exitCode := h.run(script)
	require.Zero(h.t, exitCode, output)
	return output
}

func (h testHost) facts(script string) enlist.Facts {
	h.t.Helper()
	facts, err := enlist.ParseFacts(h.mustRun(script))
	require.NoError(h.t, err)
	return facts
}

// placeAgent is user data that puts an agent in place. The agent only prints its sub-command.
const placeAgent = `mkdir -p "$CROFT_AGENT_DIR" && cd "$CROFT_AGENT_DIR" && : >agent.json
printf '#!/bin/sh\necho "$1 $2"\n' >croft && chmod 755 croft
`

var (
	ourTags   = instance.Tags{instance.TagToken: "ours", instance.TagMachine: "it's 3"}
	theirTags = instance.Tags{instance.TagToken: "theirs"}
)

func TestASurveyOfAFreeHostTellsItsHardware(t *testing.T) {
	facts := newTestHost(t).facts(enlist.FactsScript())

	assert.NoError(t, facts.Taken())
	assert.Equal(t, launch.Here().OS, facts.Platform.OS)
	assert.Positive(t, facts.Cores)
	assert.Positive(t, facts.Disk)
	assert.True(t, facts.Root)
}

func TestOnlyTheTokenThatClaimedAHostCanChangeIt(t *testing.T) {
	host := newTestHost(t)
	host.mustRun(enlist.Install(ourTags, placeAgent, ""))

	_, exitCode := host.run(enlist.Install(theirTags, placeAgent, ""))
	assert.Equal(t, enlist.ExitTaken, exitCode)
	_, exitCode = host.run(enlist.Finish(theirTags.Token(), ""))
	assert.NotZero(t, exitCode)
	assert.Empty(t, host.mustRun(enlist.Uninstall(theirTags.Token(), "")))

	facts := host.facts(enlist.List())
	assert.Equal(t, ourTags, facts.Claim)
	assert.True(t, facts.Installed)

	assert.Equal(t, "agent uninstall\n", host.mustRun(enlist.Uninstall(ourTags.Token(), "")))
	assert.False(t, host.facts(enlist.List()).Occupied)
}

func TestAnInstallThatWasCutShortKeepsItsClaimAndCanBeFinished(t *testing.T) {
	host := newTestHost(t)
	_, exitCode := host.run(enlist.Install(ourTags, placeAgent+"exit 9", ""))
	require.Equal(t, 9, exitCode)

	facts := host.facts(enlist.List())
	assert.Equal(t, ourTags, facts.Claim)
	assert.False(t, facts.Installed)

	assert.Equal(t, "agent start\n", host.mustRun(enlist.Finish(ourTags.Token(), "")))
	assert.True(t, host.facts(enlist.List()).Installed)
}

func TestAHostWithAnAgentThatCameAnotherWayIsNotClaimed(t *testing.T) {
	host := newTestHost(t)
	require.NoError(t, os.Mkdir(host.agentDir, 0o700))

	_, exitCode := host.run(enlist.Install(ourTags, placeAgent, ""))

	assert.Equal(t, enlist.ExitTaken, exitCode)
	facts := host.facts(enlist.List())
	assert.True(t, facts.Occupied)
	assert.Nil(t, facts.Claim)
}

func TestAUserWhoCannotBeRootIsToldSo(t *testing.T) {
	host := newTestHost(t)
	host.mustRun(enlist.TryRoot(""))

	host.setCommand("id", "echo ada")
	output, exitCode := host.run(enlist.TryRoot("wrong"))

	assert.Equal(t, enlist.ExitNotRoot, exitCode)
	assert.Equal(t, "ada is not root, and sudo refuses the password or does not let it be\n", output)
}
