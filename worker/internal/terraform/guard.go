package terraform

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
)

// Guard is a process that outlives an executor, in order to interrupt the executor's engines.
// It learns of the executor's death when the pipe to its standard input closes.
//
// Linux's signal on a parent's death cannot do that work: it is sent once for each thread that
// dies, and a second SIGINT makes an engine abort.
type Guard struct {
	// Command is a program, with its arguments, that calls RunGuard with its standard input.
	Command []string

	mu sync.Mutex

	// stdin is the executor's end of the pipe. exited is closed when the guard's process has ended.
	// Both are nil until the guard is first started.
	stdin  io.Closer
	exited chan struct{}
}

// ensureStarted starts the guard's process, unless that is running.
func (g *Guard) ensureStarted() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isRunning() {
		return nil
	}

	command := exec.Command(g.Command[0], g.Command[1:]...)
	command.Dir = "/"
	command.Env = []string{}
	// In a session of its own, the guard survives a signal to the executor's process group.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := command.StdinPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := command.Start(); err != nil {
		return errors.Annotate(err, "cannot start the guard of the engines")
	}

	exited := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	g.stdin = stdin
	g.exited = exited
	return nil
}

// isRunning must be called with mu held.
func (g *Guard) isRunning() bool {
	if g.exited == nil {
		return false
	}
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

// Stop closes the guard's input, as the executor's death would, and waits for the guard to end.
func (g *Guard) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.exited == nil {
		return
	}
	_ = g.stdin.Close()
	<-g.exited
}

// RunGuard is the body of a guard's process. It waits for the pipe from the executor to close.
// Then it stops the engines that one run of the executor started in the directories below jobsDir.
func RunGuard(fromExecutor io.Reader, jobsDir, runID string, exitTimeout time.Duration) {
	_, _ = io.Copy(io.Discard, fromExecutor)

	alreadyEnded, cancel := context.WithCancel(context.Background())
	cancel()
	interruptNow := StopPolicy{Interrupt: alreadyEnded, Kill: context.Background(), ExitTimeout: exitTimeout}

	// Errors are ignored, because the next executor stops any engine that the guard misses.
	var stopping sync.WaitGroup
	jobDirs, _ := os.ReadDir(jobsDir)
	for _, jobDir := range jobDirs {
		processes, _ := findProcesses(filepath.Join(jobsDir, jobDir.Name()))
		for _, process := range processes {
			if process.readOwner().RunID == runID {
				stopping.Go(func() { process.Supervise(interruptNow) })
			}
		}
	}
	stopping.Wait()
}
