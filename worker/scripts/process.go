package scripts

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/worker/internal/limits"
)

const (
	// outputGrace is how long the rest of a script's output is waited for after the script has
	// ended. A process that the script has left running can keep the pipe open for ever.
	outputGrace = 100 * time.Millisecond

	// A runner polls to learn that a process group is empty. It polls often for a group that was
	// told to stop, and seldom for the group that setup has left in the background.
	stoppingGroupPollInterval   = 10 * time.Millisecond
	backgroundGroupPollInterval = time.Second
)

// A runningScript is a script's process group, as its runner sees it. While it waits for the group,
// it passes on the agent's requests to stop or kill the script.
type runningScript struct {
	command  *exec.Cmd
	requests <-chan os.Signal

	// output is the reading end of the pipe that is the script's standard output and error.
	// outputClosed is closed when no process has the writing end any more.
	output       *os.File
	outputInode  uint64
	outputClosed chan struct{}

	// signalled is set once the group has been sent a signal. killed is set by the first request
	// to kill the script.
	signalled bool
	killed    bool
}

// startWithPipe starts a command whose standard output and error go to one pipe. The caller must
// call copyOutput.
func startWithPipe(command *exec.Cmd, requests <-chan os.Signal) (*runningScript, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = writeEnd.Close() }()

	if user := command.SysProcAttr.Credential; user != nil {
		// Only the pipe's owner can open it again as /dev/stdout.
		_ = writeEnd.Chown(int(user.Uid), unchangedID)
	}
	pipeInfo, err := writeEnd.Stat()
	if err != nil {
		return nil, errors.Trace(err)
	}

	command.Stdout = writeEnd
	command.Stderr = writeEnd
	if err := limits.StartScript(command); err != nil {
		return nil, err
	}
	return &runningScript{
		command:      command,
		requests:     requests,
		output:       readEnd,
		outputInode:  pipeInfo.Sys().(*syscall.Stat_t).Ino,
		outputClosed: make(chan struct{}),
	}, nil
}

// copyOutput returns when no process can write to the script's pipe any more.
func (s *runningScript) copyOutput(to io.Writer) {
	_, _ = io.Copy(to, s.output)
	close(s.outputClosed)
}

// wait returns how the script's first process has ended, once its output has been copied.
func (s *runningScript) wait(mayLeaveProcesses bool) error {
	err := s.waitForFirstProcess()
	switch {
	case s.signalled:
		// A shell dies of SIGTERM at once, but the program that it has started may take its time.
		s.waitForGroup(stoppingGroupPollInterval)
	case !mayLeaveProcesses:
		s.forward(killRequest)
	}

	select {
	case <-s.outputClosed:
	case <-time.After(outputGrace):
	}
	return err
}

func (s *runningScript) waitForFirstProcess() error {
	ended := make(chan error, 1)
	go func() { ended <- s.command.Wait() }()
	for {
		select {
		case request := <-s.requests:
			s.forward(request)
		case err := <-ended:
			return err
		}
	}
}

// waitForGroup returns when the script's process group is empty, or has been sent SIGKILL.
func (s *runningScript) waitForGroup(pollInterval time.Duration) {
	for !s.killed && s.groupExists() {
		select {
		case request := <-s.requests:
			s.forward(request)
		case <-time.After(pollInterval):
		}
	}
}

func (s *runningScript) groupExists() bool {
	return syscall.Kill(-s.command.Process.Pid, 0) == nil // Signal 0 sends nothing.
}

// forward sends the script's process group the signal that a request stands for.
func (s *runningScript) forward(request os.Signal) {
	signal := syscall.SIGTERM
	if request == killRequest {
		signal = syscall.SIGKILL
		s.killed = true
	}
	s.signalled = true
	_ = syscall.Kill(-s.command.Process.Pid, signal)
}

// waitForBackgroundProcesses returns when all that the script has left running has ended, or has
// been killed on request.
//
// That includes daemons which have left the script's group, as with setsid, and still have its
// output. Without a reader on the pipe, the next line that such a daemon printed would kill it.
func (s *runningScript) waitForBackgroundProcesses() {
	s.waitForGroup(backgroundGroupPollInterval)

	for !s.killed {
		select {
		case <-s.outputClosed:
			return
		case request := <-s.requests:
			// The request is not forwarded: the group is gone, and its id may be another's by now.
			s.killed = request == killRequest
		}
	}
	for _, pid := range processesWritingTo(s.outputInode) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// processesWritingTo returns the processes that have a pipe as their standard output or error.
// It finds none on a system without /proc.
func processesWritingTo(pipeInode uint64) []int {
	wantedTarget := fmt.Sprintf("pipe:[%d]", pipeInode)
	links, _ := filepath.Glob("/proc/[0-9]*/fd/[12]") // The pattern is well formed.

	var pids []int
	for _, link := range links {
		// Only the link is read. Asking for the file itself could hang on a network file system.
		target, err := os.Readlink(link)
		if err != nil || target != wantedTarget {
			continue
		}
		pidText, _, _ := strings.Cut(strings.TrimPrefix(link, "/proc/"), "/")
		if pid, err := strconv.Atoi(pidText); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
