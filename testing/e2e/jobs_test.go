package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/testfiles"
	"github.com/croftworks/croft/testing/wait"
)

// runnersFleet takes the image and the forge's URL. Its pool gives up idle machines at once, so it shrinks
// whenever demand falls. Each start that a kill cuts short counts against its bound for provision-timeout.
const runnersFleet = `config: {sweep-interval: 1s, agent-stop-timeout: 10s, provision-timeout: 20s}
pools:
  linux:
    base: %s
    scale: {max: 10, spare: 1, idle-timeout: 100ms}
    heal-after: 10s
    forge: {type: gitea, url: %q, credential: forge}
    volumes: {/ledger: {scope: pool}}
`

// describeBadJobs returns the history and the log of the machine of each job that has failed, or still runs.
func describeBadJobs(k *killTest, gitea *parts.Gitea) string {
	var list struct {
		Jobs []struct {
			ID         int
			Status     string
			RunnerName string `json:"runner_name"`
		}
	}
	path := "repos/" + parts.GiteaRepository + "/actions/jobs?status=failure&status=cancelled&status=in_progress"
	require.NoError(k.t, gitea.Call(k.t.Context(), http.MethodGet, path, nil, &list))

	var description strings.Builder
	for _, job := range list.Jobs {
		log, _ := k.home.run("machine", "logs", "--job", strconv.Itoa(job.ID))
		removed, _ := k.home.run("machine", "list", "--removed", "--job", strconv.Itoa(job.ID))
		fmt.Fprintf(&description, "%+v\n%s%s\n", job, removed, log)
	}
	return description.String()
}

func TestEveryJobRunsOnceWhileTheControllerIsKilled(t *testing.T) {
	const bursts, jobsPerBurst = 10, 20
	parts.Need(t, "oci", "gitea", "busybox")
	t.Parallel()
	ctx := t.Context()
	dir := t.TempDir()

	gitea, err := parts.StartGitea(ctx, filepath.Join(dir, "gitea"))
	require.NoError(t, err)
	t.Cleanup(gitea.Stop)
	const script = `job=$GITHUB_RUN_NUMBER-$N; echo "begin $job" >>/ledger/jobs; sleep 0.$((N % 10)); echo "end $job" >>/ledger/jobs`
	// Each burst has a workflow of its own, since a run cancels the earlier runs of its workflow.
	for burst := range bursts {
		workflow := parts.Workflow{Name: fmt.Sprint("burst", burst), Label: "linux", Jobs: jobsPerBurst, Script: script}
		require.NoError(t, gitea.AddWorkflow(ctx, workflow))
	}
	image := filepath.Join(dir, "runner.tar")
	require.NoError(t, parts.WriteGiteaRunnerImage(ctx, image))

	h := home{dir: filepath.Join(dir, "home"), croftPath: parts.Croft(t)}
	t.Cleanup(func() { h.cleanUp(t) })
	k := &killTest{t: t, home: h}
	testfiles.Write(t, filepath.Join(dir, "forge.env"), "FORGE_TOKEN="+gitea.Token)
	fleet := fmt.Sprintf(runnersFleet, image, gitea.URL+"/"+parts.GiteaOrganisation)
	testfiles.Write(t, filepath.Join(dir, "fleet.yaml"), fleet)
	testfiles.Write(t, filepath.Join(dir, "none.yaml"), strings.Replace(fleet, "spare: 1", "spare: 0", 1))
	k.croft("up", "--listen=127.0.0.1:0", "--no-executor")
	k.croft("credential", "set", "forge", "--file", filepath.Join(dir, "forge.env"), "--grant", "default")
	k.croft("apply", filepath.Join(dir, "fleet.yaml"))

	poller := wait.Poller{Timeout: 3 * time.Minute, Interval: 200 * time.Millisecond}
	awaitCount := func(what string, wanted int) {
		err := poller.Poll(func() error { return checkGiteaCount(ctx, gitea, what, wanted) })
		if err != nil {
			require.NoError(t, err, "the status is:\n%s\n%s", k.croft("status"), describeBadJobs(k, gitea))
		}
	}
	for burst := range bursts {
		require.NoError(t, gitea.Dispatch(ctx, fmt.Sprint("burst", burst)))
		// The pause has the kill fall at a random moment of the burst.
		time.Sleep(rand.N(3 * time.Second))
		k.readMachines()
		require.True(t, k.killAndRestartController())
		if rand.N(2) == 0 {
			k.croft("pool", "roll", "linux", "--yes")
		}
		// The next burst comes while the pool shrinks.
		awaitCount("queued", 0)
		time.Sleep(rand.N(1500 * time.Millisecond))
	}
	awaitCount("success", bursts*jobsPerBurst)

	ledgers := findFiles(filepath.Join(h.dir, "instances", "oci", "volumes"), "jobs")
	require.Len(t, ledgers, 1)
	ledger, err := os.ReadFile(ledgers[0])
	require.NoError(t, err)
	lines := slices.Sorted(strings.Lines(string(ledger)))
	assert.Len(t, lines, 2*bursts*jobsPerBurst, "each job begins and ends")
	assert.Len(t, slices.Compact(lines), 2*bursts*jobsPerBurst, "no job does so twice")

	k.croft("apply", "--yes", filepath.Join(dir, "none.yaml"))
	poller.True(t, "the last machine has gone", func() bool { return len(k.readMachines()) == 0 })
	awaitCount("runners", 0)
	k.croft("down", "--destroy", "--yes")
	assert.Empty(t, findLeftovers(h, k.seenInstances), "traces are left on the host")
}
