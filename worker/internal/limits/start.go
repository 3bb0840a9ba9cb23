// Package limits keeps a machine's agent alive when users' work reaches the machine's limits, and
// finds out which limit that was. It is not offered to other programs.
//
// Begin with [StartScript] and [StartCommand], which start users' work. A [Watch] says in words which
// limits that work has reached.
package limits

import (
	"fmt"
	"os"
	"os/exec"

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

// StartScript starts a user's script. That, and all that it starts, is the first to be killed when
// memory runs out, and cannot use up the processes that the agent needs.
//
// Go cannot give a child these settings between fork and exec, and afterwards the child may already
// have children of its own. So this process takes them on for a moment, and the child inherits them.
// Only a process that starts nothing else may call it.
func StartScript(command *exec.Cmd) error {
	restoreScore := raiseOOMScore()
	defer restoreScore()
	restoreLimit := lowerProcessLimit()
	defer restoreLimit()

	return command.Start()
}

// StartCommand is like StartScript, for the agent itself, which must never have those settings. The
// child gets them just after its start. It may use half of the agent's reserve, so that a user can
// still end a script that has used up its processes.
func StartCommand(command *exec.Cmd) error {
	if err := command.Start(); err != nil {
		return err
	}
	// These fail if the child has already ended, or on a system without such settings.
	pid := command.Process.Pid
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte(killFirst), 0)
	if own, canShare := ownProcessLimit(); canShare {
		_ = setLimitOf(pid, unix.RLIMIT_NPROC, unix.Rlimit{Cur: own.Cur - agentReserve/2, Max: own.Max})
	}
	return nil
}

// ownProcessLimit also reports whether there is a limit, and one that is high enough to share.
func ownProcessLimit() (limit unix.Rlimit, canShare bool) {
	err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return limit, err == nil && limit.Cur != unix.RLIM_INFINITY && limit.Cur >= 2*agentReserve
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
	before, canShare := ownProcessLimit()
	if !canShare {
		return func() {}
	}
	// Any process may move its soft limit below its hard one.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: before.Cur - agentReserve, Max: before.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &before) }
}
