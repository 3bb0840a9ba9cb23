package limits

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/testing/testfiles"
)

func TestOnlyAMachineThatFillsTheDiskIsStopped(t *testing.T) {
	const gib = 1 << 30
	for _, test := range []struct {
		name               string
		growth, size, free int64
		want               bool
	}{
		{name: "there is room", growth: 70, size: 100, free: 10},
		{name: "it has taken most of the last tenth", growth: 6, size: 100, free: 4, want: true},
		{name: "another has", growth: 1, size: 100, free: 2},
		{name: "a large disk is not full at a tenth", growth: 800, size: 1000, free: 50},
		{name: "the disk reports no size", growth: 5},
	} {
		room := diskRoom{size: test.size * gib, free: test.free * gib}
		assert.Equal(t, test.want, fillsTheDisk(test.growth*gib, room), test.name)
	}
}

func TestWhatAMachineHadBeforeAndWhatItsContainersWriteIsNoGrowth(t *testing.T) {
	dir := t.TempDir()
	disk := newSharedDisk(dir)
	growthAfterWriting := func(name string, free int64) int64 {
		testfiles.Write(t, filepath.Join(dir, name), strings.Repeat("x", 1<<20))
		disk.nextCount = time.Time{}
		disk.countIfDue(diskRoom{size: 1000, free: free})
		return disk.own - disk.least
	}

	assert.Negative(t, growthAfterWriting("cache", 500))
	assert.Zero(t, growthAfterWriting("more", 99))
	assert.Zero(t, growthAfterWriting("containers/oci/layer", 98))
	assert.Positive(t, growthAfterWriting("log", 97))
}

func TestAFileCountsOnceAndOnlyForTheRoomThatItTakes(t *testing.T) {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "a/file"), strings.Repeat("x", 1<<20))
	alone := countBytes([]string{dir}, "")
	require.Positive(t, alone)

	require.NoError(t, os.Link(filepath.Join(dir, "a/file"), filepath.Join(dir, "link")))
	testfiles.Write(t, filepath.Join(dir, "sparse"), "")
	require.NoError(t, os.Truncate(filepath.Join(dir, "sparse"), 1<<30))
	assert.Equal(t, alone, countBytes([]string{dir, filepath.Join(dir, "missing")}, ""))
}

func TestWritesAreBlockedAndUnblockedFromOutside(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can limit another process")
	}
	command := exec.CommandContext(t.Context(), "sleep", "60")
	require.NoError(t, StartCommand(command))
	t.Cleanup(func() { _ = command.Wait() })
	pid := command.Process.Pid
	assert.Contains(t, usersProcesses(), pid)

	for _, blocked := range []bool{true, false} {
		setWritesBlocked([]int{pid}, blocked)
		limit, err := limitOf(pid, unix.RLIMIT_FSIZE)
		require.NoError(t, err)
		assert.Equal(t, blocked, limit.Cur == 0)
	}
}
