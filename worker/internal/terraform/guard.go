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

// Guard is a process that outlives an executor, to stop its engines in order. A
// signal on the parent's death cannot do that: Linux sends one for each thread
// that dies, and the second makes an engine abort.
type Guard struct {
	// Command is one that calls StandGuard with its standard input.
	Command []string

	mu       sync.Mutex
	lifeline io.Closer
	ended    chan struct{}
}

// post starts the guard, unless it runs.
func (g *Guard) post() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended != nil {
		select {
		case <-g.ended:
		default:
			return nil
		}
	}
	command := exec.Command(g.Command[0], g.Command[1:]...)
	command.Dir, command.Env, command.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := command.StdinPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := command.Start(); err != nil {
		return errors.Annotate(err, "cannot start the guard of the engines")
	}
	ended := make(chan struct{})
	g.lifeline, g.ended = lifeline, ended
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	return nil
}

// Dismiss ends the guard, if it runs.
func (g *Guard) Dismiss() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended != nil {
		_ = g.lifeline.Close()
		<-g.ended
	}
}

// StandGuard waits for the lifeline to close, and then stops the engines that one
// run of an executor started in the job directories below dir.
func StandGuard(lifeline io.Reader, dir, run string, timeout time.Duration) {
	_, _ = io.Copy(io.Discard, lifeline)
	now, interrupt := context.WithCancel(context.Background())
	interrupt()
	var stopping sync.WaitGroup
	jobs, _ := os.ReadDir(dir)
	for _, entry := range jobs {
		started, _ := processes(filepath.Join(dir, entry.Name())) // the next executor stops any that this misses
		for _, p := range started {
			if p.owner().Run == run {
				stopping.Go(func() { p.Supervise(Stopper{Interrupt: now, Kill: context.Background(), Timeout: timeout}) })
			}
		}
	}
	stopping.Wait()
}
