// Package limits keeps a machine's agent alive when users' work reaches the machine's limits, and
// finds out which limit that was. It is not offered to other programs.
//
// [StartWork] starts each script and command, and a [Watch] words what has happened.
package limits

import (
	"os"
	"os/exec"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// agentReserve is how many of a machine's processes and threads are kept for its agent, its
	// supervisor and its script runners.
	agentReserve = 64

	// When memory runs out, Linux kills a process with the score killFirst before any other.
	oomScoreFile = "/proc/self/oom_score_adj"
	killFirst    = "1000"
)

// startMutex is held while this process has the settings that are meant for a child.
var startMutex sync.Mutex

// StartWork starts a user's script or command. That, and all that it starts, is the first to be killed
// when memory runs out, and cannot use up the processes that the agent needs.
//
// Go cannot give a child these settings between fork and exec, and afterwards the child may already
// have children of its own. So this process takes them on for a moment, and the child inherits them.
func StartWork(command *exec.Cmd) error {
	startMutex.Lock()
	defer startMutex.Unlock()

	restoreScore := raiseOOMScore()
	defer restoreScore()
	restoreLimit := lowerProcessLimit()
	defer restoreLimit()

	return command.Start()
}

// raiseOOMScore does nothing on a system that has no such score.
func raiseOOMScore() (restore func()) {
	before, err := os.ReadFile(oomScoreFile)
	if err != nil {
		return func() {}
	}
	// Any process may raise its own score, and lower it again to where it was.
	_ = os.WriteFile(oomScoreFile, []byte(killFirst), 0)
	return func() { _ = os.WriteFile(oomScoreFile, before, 0) }
}

// lowerProcessLimit does nothing if there is no limit, or if that is too low to share.
func lowerProcessLimit() (restore func()) {
	var before unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NPROC, &before)
	if err != nil || before.Cur == unix.RLIM_INFINITY || before.Cur < 2*agentReserve {
		return func() {}
	}
	// Any process may move its soft limit below its hard one.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: before.Cur - agentReserve, Max: before.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &before) }
}
