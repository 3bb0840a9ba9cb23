package agent

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/launch"
)

// newConfig returns the config of an agent whose directory does not exist yet. The test then runs
// without the proxy of whoever started it.
func newConfig(t *testing.T) MachineConfig {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	return MachineConfig{Dir: filepath.Join(t.TempDir(), "agent"), Executable: "/bin/false", Log: io.Discard}
}

func newIdentity(joinSecret, address string) launch.Agent {
	return launch.Agent{
		Model:      "a-model",
		Machine:    "3",
		JoinSecret: joinSecret,
		Controller: launch.Controller{Addresses: []string{address}},
	}
}

// install prepares the directory, and gives it the credential of an agent that has run.
func install(t *testing.T, config MachineConfig, identity launch.Agent) {
	require.NoError(t, prepareDir(t.Context(), config, identity))
	require.NoError(t, os.WriteFile(config.path(credentialFile), []byte("secret"), 0o600))
}

func installedIdentity(t *testing.T, config MachineConfig) launch.Agent {
	identity, err := config.readIdentity()
	require.NoError(t, err)
	return identity
}

func TestInputThatNamesNoMachineInstallsNothing(t *testing.T) {
	config := newConfig(t)
	for _, input := range []string{"", "{", "{}", `{"machine": "../3"}`} {
		err := Install(t.Context(), config, strings.NewReader(input))
		assert.ErrorContains(t, err, "the input does not describe an agent", input)
	}
	assert.NoDirExists(t, config.Dir)
}

func TestInstallingTheSameAgentAgainKeepsWhatItHasLearned(t *testing.T) {
	config := newConfig(t)
	learned := newIdentity("same", "new:1")
	install(t, config, learned)

	require.NoError(t, prepareDir(t.Context(), config, newIdentity("same", "old:1")))
	assert.Equal(t, learned, installedIdentity(t, config))
	assert.FileExists(t, config.path(credentialFile))
}

func TestAnImageOfAnotherMachineLosesThatMachinesCredential(t *testing.T) {
	config := newConfig(t)
	install(t, config, newIdentity("the image's", "a:1"))

	own := newIdentity("this machine's", "b:1")
	require.NoError(t, prepareDir(t.Context(), config, own))
	assert.Equal(t, own, installedIdentity(t, config))
	assert.NoFileExists(t, config.path(credentialFile))
}

func TestTheInstallersProxyIsStored(t *testing.T) {
	config := newConfig(t)
	t.Setenv("https_proxy", "http://proxy.example:3128")
	t.Setenv("NO_PROXY", ".internal")

	install(t, config, newIdentity("secret", "a:1"))
	want := launch.Proxy{URL: "http://proxy.example:3128", Except: ".internal"}
	assert.Equal(t, want, installedIdentity(t, config).Proxy)
}

func TestUninstallingRemovesTheDirectoryAndTheClaim(t *testing.T) {
	config := newConfig(t)
	install(t, config, newIdentity("secret", "a:1"))
	claim := config.Dir + enlist.ClaimSuffix
	require.NoError(t, os.WriteFile(claim, nil, 0o600))

	require.NoError(t, Uninstall(t.Context(), config))
	assert.NoDirExists(t, config.Dir)
	assert.NoFileExists(t, claim)
}

func TestUninstallingLeavesADirectoryThatIsNoAgents(t *testing.T) {
	config := newConfig(t)
	require.NoError(t, os.Mkdir(config.Dir, 0o700))

	require.ErrorContains(t, Uninstall(t.Context(), config), "is not an agent's directory")
	assert.DirExists(t, config.Dir)
}

func TestASupervisorThatEndsAtOnceIsReportedWithItsLog(t *testing.T) {
	config := newConfig(t)
	install(t, config, newIdentity("secret", "a:1"))

	err := Start(t.Context(), config)
	assert.EqualError(t, err, "the supervisor ended at once; see "+config.path(logFile))
}
