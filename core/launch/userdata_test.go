package launch_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/testing/parts"
)

func TestUserDataSetsTheScriptsVariablesBetweenItsMarkers(t *testing.T) {
	agent := launch.Agent{
		Controller: launch.Controller{
			Addresses: []string{"a:1", "b:2"},
			CACert:    "PEM",
			Binaries:  []launch.Binary{{Platform: launch.Platform{OS: "linux", Arch: "arm64"}, SHA256: "0f"}},
		},
		Model:      "m",
		Machine:    "3",
		JoinSecret: "it's",
	}
	script, err := os.ReadFile("install.sh")
	require.NoError(t, err)

	assert.Equal(t, `#!/bin/sh
# croft user data
addresses='a:1 b:2'
binaries='linux-arm64=0f'
ca_cert='PEM'
config='{"controller":{"addresses":["a:1","b:2"],"ca_cert":"PEM"},"model":"m","machine":"3","join_secret":"it'\''s"}'
`+string(script)+"# end of croft user data\n", agent.UserData())
}

// forEachFetcher runs a test with each program that the user data can fetch the agent with.
func forEachFetcher(t *testing.T, test func(t *testing.T, fetcher string)) {
	for _, fetcher := range []string{"curl", "wget", "busybox"} {
		t.Run(fetcher, func(t *testing.T) {
			t.Parallel()
			parts.Need(t, fetcher)
			if fetcher == "busybox" {
				parts.Need(t, "openssl")
			}
			test(t, fetcher)
		})
	}
}

// userDataCommand returns a shell that runs an agent's user data, and installs into agentDir. Its
// PATH has the one fetcher, and only the other tools that the script may rely on.
func userDataCommand(t *testing.T, agent launch.Agent, fetcher, agentDir string, optionalTools ...string) *exec.Cmd {
	bin := t.TempDir()
	tools := []string{fetcher, "uname", "tr", "mkdir", "sha256sum", "shasum", "sleep", "chmod", "mv", "cat", "sed", "tail"}
	tools = append(tools, optionalTools...)
	if fetcher == "busybox" {
		// BusyBox is wget under that name, and Debian's leaves TLS to openssl.
		path, err := exec.LookPath("busybox")
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, "wget")))
		tools = append(tools, "openssl")
	}
	for _, tool := range tools {
		if path, err := exec.LookPath(tool); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(bin, tool)))
		}
	}

	shell := exec.CommandContext(t.Context(), "/bin/sh")
	shell.Env = []string{"PATH=" + bin, "CROFT_AGENT_DIR=" + agentDir, "NO_PROXY=127.0.0.1", "CROFT_FETCH_TRIES=3"}
	shell.Stdin = strings.NewReader(agent.UserData())
	return shell
}

// stubAgent returns the path of a program that prints its arguments, and saves its standard input
// in the file "input".
func stubAgent(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "agent")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho \"ran with $*\"\ncat >input\n"), 0o600))
	return path
}

func TestUserDataRetriesUntilItHasTheRightAgent(t *testing.T) {
	forEachFetcher(t, func(t *testing.T, fetcher string) {
		var fetches atomic.Int64
		spoilFirstTwoFetches := func(w http.ResponseWriter) (answered bool) {
			switch fetches.Add(1) {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				_, _ = w.Write([]byte("#!/bin/sh\necho forged"))
			default:
				return false
			}
			return true
		}
		controller := parts.ServeAgent(t, stubAgent(t), spoilFirstTwoFetches)

		// With its address twice, the first round of tries fails, and the second succeeds.
		controller.Addresses = slices.Repeat(controller.Addresses, 2)
		agent := launch.Agent{Controller: controller, Model: "m", Machine: "0", JoinSecret: "it's $(text) `too`\\"}
		agentDir := filepath.Join(t.TempDir(), "my agent")

		output, err := userDataCommand(t, agent, fetcher, agentDir).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "wrong checksum")
		assert.Contains(t, string(output), "ran with agent install --dir "+agentDir+"\n")

		input, err := os.ReadFile(filepath.Join(agentDir, "input"))
		require.NoError(t, err)
		var installed launch.Agent
		require.NoError(t, json.Unmarshal(input, &installed))
		agent.Controller.Binaries = nil
		assert.Equal(t, agent, installed)
	})
}

func TestUserDataFetchesTheAgentCompressedIfItHasGzip(t *testing.T) {
	parts.Need(t, "gzip")
	forEachFetcher(t, func(t *testing.T, fetcher string) {
		program := stubAgent(t)
		var fetches atomic.Int64
		// The right agent is no good to a script that expects it compressed.
		sendUncompressedFirst := func(w http.ResponseWriter) (answered bool) {
			if fetches.Add(1) > 1 {
				return false
			}
			content, _ := os.ReadFile(program)
			_, _ = w.Write(content)
			return true
		}
		controller := parts.ServeAgent(t, program, sendUncompressedFirst)
		controller.Addresses = slices.Repeat(controller.Addresses, 2)
		agent := launch.Agent{Controller: controller, Model: "m", Machine: "0"}

		output, err := userDataCommand(t, agent, fetcher, t.TempDir(), "gzip").CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "ran with agent install")
		assert.EqualValues(t, 2, fetches.Load())
	})
}

func TestUserDataDoesWithoutAGzipThatFails(t *testing.T) {
	t.Parallel()
	parts.Need(t, "curl")
	agent := launch.Agent{Controller: parts.ServeAgent(t, stubAgent(t), nil), Model: "m", Machine: "0"}
	shell := userDataCommand(t, agent, "curl", t.TempDir())
	bin := strings.TrimPrefix(shell.Env[0], "PATH=")
	require.NoError(t, os.Symlink("/usr/bin/false", filepath.Join(bin, "gzip")))

	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "ran with agent install")
}

func TestUserDataRefusesAnotherCertificateAuthority(t *testing.T) {
	forEachFetcher(t, func(t *testing.T, fetcher string) {
		if fetcher == "busybox" {
			t.Skip("with BusyBox, only the checksum is checked")
		}
		controller := parts.ServeAgent(t, stubAgent(t), func(http.ResponseWriter) bool {
			t.Error("the agent was fetched")
			return false
		})
		controller.CACert = parts.NewCA(t).CertPEM()

		shell := userDataCommand(t, launch.Agent{Controller: controller}, fetcher, t.TempDir())
		shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stderr, err := shell.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, shell.Start())

		// The script would go on trying for minutes, so its process group is killed at its first
		// complaint.
		complaint, _ := bufio.NewReader(stderr).ReadString('\n')
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		_ = shell.Wait()

		// Some builds of curl report only that the handshake failed, with the code 35.
		assert.Regexp(t, `(?i)certificate|curl: \(35\)`, complaint)
	})
}
