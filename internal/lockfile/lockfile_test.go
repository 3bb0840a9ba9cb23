package lockfile_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/lockfile"
)

// A process never conflicts with its own lock, so the tests run their own program again as the
// holder. These variables tell that process what to do.
const (
	lockPathVariable   = "LOCKFILE_TEST_PATH"
	ignoreTermVariable = "LOCKFILE_TEST_IGNORE_TERM"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(lockPathVariable); path != "" {
		holdUntilInputEnds(path)
		return
	}
	m.Run()
}

func holdUntilInputEnds(path string) {
	if os.Getenv(ignoreTermVariable) != "" {
		signal.Ignore(syscall.SIGTERM)
	}
	lock, err := lockfile.Acquire(path)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = lock.Close() }()
	fmt.Println("locked")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startHolder returns a new process once it has the lock.
func startHolder(t *testing.T, path string, env ...string) *exec.Cmd {
	holder := exec.CommandContext(t.Context(), os.Args[0])
	holder.Env = append(os.Environ(), lockPathVariable+"="+path)
	holder.Env = append(holder.Env, env...)
	_, err := holder.StdinPipe()
	require.NoError(t, err)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() })

	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "locked\n", line)
	return holder
}

func TestALockIsHeldForAsLongAsItsProcessLives(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	holder := startHolder(t, path)

	_, err := lockfile.Acquire(path)
	assert.ErrorIs(t, err, lockfile.ErrHeld)
	pid, err := lockfile.Holder(path)
	require.NoError(t, err)
	assert.Equal(t, holder.Process.Pid, pid)

	require.NoError(t, holder.Process.Kill())
	_ = holder.Wait()
	pid, err = lockfile.Holder(path)
	require.NoError(t, err)
	assert.Zero(t, pid)
	lock, err := lockfile.Acquire(path)
	require.NoError(t, err)
	assert.NoError(t, lock.Close())
}

func TestAMissingFileHasNoHolderToStop(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	pid, err := lockfile.Stop(t.Context(), path, time.Minute)
	require.NoError(t, err)
	assert.Zero(t, pid)
	assert.NoFileExists(t, path)
}

func TestStopKillsOnlyAHolderThatOutlastsTheGracePeriod(t *testing.T) {
	for _, test := range []struct {
		env         []string
		gracePeriod time.Duration
		wantEnd     string
	}{
		{gracePeriod: time.Minute, wantEnd: "signal: terminated"},
		{env: []string{ignoreTermVariable + "=1"}, gracePeriod: 10 * time.Millisecond, wantEnd: "signal: killed"},
	} {
		path := filepath.Join(t.TempDir(), "lock")
		holder := startHolder(t, path, test.env...)

		pid, err := lockfile.Stop(t.Context(), path, test.gracePeriod)
		require.NoError(t, err)
		assert.Equal(t, holder.Process.Pid, pid)
		assert.EqualError(t, holder.Wait(), test.wantEnd)
	}
}
