package limits

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/testing/testfiles"
)

func TestOnlyAMachineThatPassesItsBoundOrFillsTheDiskIsStopped(t *testing.T) {
	const gib = 1 << 30
	for _, test := range []struct {
		name                    string
		used, bound, size, free int64
		want                    bool
	}{
		{name: "it is large, and there is room", used: 70, size: 100, free: 10},
		{name: "it fills the disk", used: 70, size: 100, free: 9, want: true},
		{name: "another fills the disk", used: 1, size: 100, free: 2},
		{name: "a large disk is not full at a tenth", used: 800, size: 1000, free: 50},
		{name: "it is below its bound", used: 4, bound: 5, size: 100, free: 90},
		{name: "it has reached its bound", used: 5, bound: 5, size: 100, free: 90, want: true},
		{name: "the disk reports no size", used: 5},
	} {
		room := diskRoom{size: test.size * gib, free: test.free * gib}
		assert.Equal(t, test.want, hasUsedTooMuch(test.used*gib, test.bound*gib, room), test.name)
	}
}

func TestAFileCountsOnceAndOnlyForTheRoomThatItTakes(t *testing.T) {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "a/file"), strings.Repeat("x", 1<<20))
	alone := countBytes([]string{dir})
	require.Positive(t, alone)

	require.NoError(t, os.Link(filepath.Join(dir, "a/file"), filepath.Join(dir, "link")))
	testfiles.Write(t, filepath.Join(dir, "sparse"), "")
	require.NoError(t, os.Truncate(filepath.Join(dir, "sparse"), 1<<30))
	assert.Equal(t, alone, countBytes([]string{dir, filepath.Join(dir, "missing")}))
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
