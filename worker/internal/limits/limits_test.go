package limits

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestWorkIsKilledFirstAndLeavesProcessesToTheAgent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a score for killing")
	}
	var original unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NPROC, &original))
	own := unix.Rlimit{Cur: min(original.Cur, 100_000), Max: original.Max}
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_NPROC, &own))
	t.Cleanup(func() { assert.NoError(t, unix.Setrlimit(unix.RLIMIT_NPROC, &original)) })
	ownScore := testfiles.Read(t, oomScoreFile)

	var output strings.Builder
	command := exec.Command("awk", `/^Max processes/ { print $3 } NF == 1`, "/proc/self/limits", oomScoreFile)
	command.Stdout = &output
	require.NoError(t, StartScript(command))
	require.NoError(t, command.Wait())

	limit, score, _ := strings.Cut(output.String(), "\n")
	assert.EqualValues(t, own.Cur-agentReserve, parseCount(limit))
	assert.Equal(t, 1000, parseCount(score))

	var afterwards unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NPROC, &afterwards))
	assert.Equal(t, own, afterwards)
	assert.Equal(t, ownScore, testfiles.Read(t, oomScoreFile))
}

func set(cgroup fstest.MapFS, path, content string) {
	cgroup[path] = &fstest.MapFile{Data: []byte(content)}
}

func TestAKillForMemoryIsNamedForTenMinutes(t *testing.T) {
	for path, format := range map[string]string{
		"memory.events.local":       "max 9\noom %d\noom_kill 0\n",
		"memory/memory.oom_control": "oom_kill_disable 0\noom_kill %d\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			cgroup := fstest.MapFS{}
			set(cgroup, path, fmt.Sprintf(format, 2))
			watch := newWatch([]work.Limit{work.MemoryLimit}, cgroup, "")
			assert.Empty(t, watch.Reached(), "these kills were before the agent started")

			set(cgroup, path, fmt.Sprintf(format, 3))
			assert.Contains(t, watch.Reached(), "out of memory")
			time.Sleep(remembered - time.Second)
			assert.Contains(t, watch.Reached(), "out of memory")
			time.Sleep(time.Second)
			assert.Empty(t, watch.Reached())
		})
	}
}

func TestProcessesRunOutWhereTheAgentsReserveBegins(t *testing.T) {
	for _, test := range []struct {
		limit, current, peak string
		want                 string
	}{
		{limit: "200", current: "135", peak: "135"},
		{limit: "200", current: "136", want: "out of processes: the limit is 200; raise the constraint pids"},
		{limit: "200", current: "20", peak: "136", want: "out of processes: the limit is 200; raise the constraint pids"},
		{limit: "max", current: "9000"},
	} {
		cgroup := fstest.MapFS{}
		watch := newWatch([]work.Limit{work.ProcessLimit}, cgroup, "")
		set(cgroup, "pids/pids.max", test.limit+"\n")
		set(cgroup, "pids/pids.current", test.current+"\n")
		set(cgroup, "pids/pids.peak", test.peak+"\n")
		assert.Equal(t, test.want, watch.Reached(), "%+v", test)
	}
}

func TestOnlyTheLimitsInTheEnvironmentAreWatched(t *testing.T) {
	t.Setenv(work.LimitsVariable, "")
	assert.Nil(t, NewWatch(t.TempDir()))

	t.Setenv(work.LimitsVariable, "root-disk of-a-later-release")
	assert.Empty(t, NewWatch(os.TempDir()).Reached())
}
