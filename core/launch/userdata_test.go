package launch_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/testing/parts"
)

// boot prepares to run user data in dir, on a host whose only fetcher is the named one.
func boot(t *testing.T, agent launch.Agent, fetcher, dir string) *exec.Cmd {
	parts.Need(t, fetcher)
	bin := t.TempDir()
	for _, name := range []string{fetcher, "uname", "tr", "mkdir", "sha256sum", "shasum", "sleep", "chmod", "mv", "cat", "sed", "tail"} {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	sh := exec.CommandContext(t.Context(), "/bin/sh")
	sh.Env, sh.Stdin = []string{"PATH=" + bin, "CROFT_AGENT_DIR=" + dir}, strings.NewReader(agent.UserData())
	return sh
}

func stubAgent(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "agent")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho \"ran with $*\"\ncat >input\n"), 0o600))
	return path
}

func TestUserDataRetriesUntilItHasTheRightAgent(t *testing.T) {
	for _, fetcher := range []string{"curl", "wget"} {
		t.Run(fetcher, func(t *testing.T) {
			t.Parallel()
			var fetches atomic.Int64
			controller := parts.ServeAgent(t, stubAgent(t), func(w http.ResponseWriter) bool {
				switch fetches.Add(1) {
				case 1:
					w.WriteHeader(http.StatusServiceUnavailable)
				case 2:
					_, _ = w.Write([]byte("#!/bin/sh\necho forged"))
				default:
					return false
				}
				return true
			})
			controller.Addresses = append(controller.Addresses, controller.Addresses...)
			agent := launch.Agent{Controller: controller, Model: "m", Machine: "0", JoinSecret: "it's $(text) `too`\\"}
			dir := filepath.Join(t.TempDir(), "my agent")
			said, err := boot(t, agent, fetcher, dir).CombinedOutput()
			if err != nil || !strings.Contains(string(said), "wrong checksum") || !strings.HasSuffix(string(said), "ran with agent install --dir "+dir+"\n") {
				t.Fatalf("%v\n%s", err, said)
			}

			var installed launch.Agent
			data, err := os.ReadFile(filepath.Join(dir, "input"))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &installed))
			agent.Controller.Binaries = nil
			if diff := cmp.Diff(agent, installed); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUserDataRefusesAnotherAuthority(t *testing.T) {
	for _, fetcher := range []string{"curl", "wget"} {
		t.Run(fetcher, func(t *testing.T) {
			controller := parts.ServeAgent(t, stubAgent(t), func(http.ResponseWriter) bool {
				t.Error("the agent was fetched")
				return false
			})
			controller.CACert = parts.NewCA(t).CertPEM()
			sh := boot(t, launch.Agent{Controller: controller}, fetcher, t.TempDir())
			sh.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stderr, err := sh.StderrPipe()
			require.NoError(t, err)
			require.NoError(t, sh.Start())
			complaint, _ := bufio.NewReader(stderr).ReadString('\n')
			_ = syscall.Kill(-sh.Process.Pid, syscall.SIGKILL)
			_ = sh.Wait()
			if !strings.Contains(strings.ToLower(complaint), "certificate") && !strings.Contains(complaint, "curl: (35)") {
				t.Errorf("its complaint is %q", complaint)
			}
		})
	}
}

func TestScrubCutsUserDataInAnyForm(t *testing.T) {
	data := launch.Agent{JoinSecret: "join-me"}.UserData()
	quoted, _ := json.Marshal(data)
	for said, want := range map[string]string{
		"bad " + data + " here":           "bad (user data) here",
		"bad " + string(quoted) + " here": `bad "(user data)\n" here`,
		"cut " + data[:200]:               "cut (user data)",
		"in " + base64.StdEncoding.EncodeToString([]byte(data)) + ", sorry": "in (user data), sorry",
	} {
		if got := launch.Scrub(said); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASecretIsScrubbedAlsoWhereAPartOfItIsColoured(t *testing.T) {
	const said = "key correct-\x1b[01;31mhorse\x1b[m\n\nis refused"
	if got := launch.Scrub(said, "correct-horse"); got != "key *** is refused" {
		t.Errorf("the line is %q", got)
	}
	if diff := cmp.Diff([]string{"key ***", "is refused"}, launch.ScrubLines(said, "correct-horse")); diff != "" {
		t.Error(diff)
	}
}
