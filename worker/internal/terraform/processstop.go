package terraform

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// engineStartTimeout is how long a SIGINT is held back for an engine that is still starting.
const engineStartTimeout = 10 * time.Second

// A StopPolicy says when a process is to be stopped.
type StopPolicy struct {
	// When Interrupt ends, the engine gets one SIGINT, on which it saves its state and exits.
	Interrupt context.Context

	// When Kill ends, or ExitTimeout after the SIGINT, the process's group gets SIGKILL.
	Kill        context.Context
	ExitTimeout time.Duration
}

// Supervise returns once the process has ended, by itself or as the policy demands. It reports
// whether the process had to be killed.
func (p *Process) Supervise(policy StopPolicy) (killed bool) {
	defer close(p.ended)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		p.awaitExit()
	}()

	// The id of a process that ended long ago may be another's by now, and must get no signal.
	wasRunning := p.isRunning()

	select {
	case <-exited:
		return false
	case <-policy.Interrupt.Done():
		p.interrupt(policy.Kill)
	case <-policy.Kill.Done():
	}

	mustKill := true
	select {
	case <-exited:
		mustKill = false
	case <-policy.Kill.Done():
	case <-time.After(policy.ExitTimeout):
	}

	// The group is killed in any case: an engine that stops in order still leaves the children of
	// its provisioners.
	group := p.groupID()
	canKill := wasRunning && group > 0
	if canKill {
		_ = unix.Kill(-group, unix.SIGKILL)
	}
	<-exited
	return mustKill && canKill
}

func (p *Process) awaitExit() {
	if p.command != nil {
		_ = p.command.Wait() // ProcessState says all that the error does.
		p.exit = p.command.ProcessState
		return
	}
	// Only a parent can wait for a process, so the lock on the output is polled.
	for p.isRunning() {
		time.Sleep(pollInterval)
	}
}

// interrupt sends the engine SIGINT, unless anybody has done so before.
func (p *Process) interrupt(giveUp context.Context) {
	pid := p.awaitSignalHandler(giveUp)
	if pid <= 0 || !p.isRunning() {
		return
	}
	// Removing the marker succeeds only once, among all the processes that may try.
	if err := os.Remove(p.path(uninterruptedExtension)); err != nil {
		return
	}
	_ = unix.Kill(pid, unix.SIGINT)
}

// awaitSignalHandler waits until a SIGINT would reach the engine, or until waiting is of no more
// use. It returns the engine's process id, or 0 if that is still not known.
func (p *Process) awaitSignalHandler(giveUp context.Context) (pid int) {
	deadline := time.Now().Add(engineStartTimeout)
	for {
		pid = p.enginePID()
		if pid > 0 && p.receivesSignals() {
			return pid
		}
		if !p.isRunning() || giveUp.Err() != nil || !time.Now().Before(deadline) {
			return pid
		}
		time.Sleep(pollInterval)
	}
}

// receivesSignals reports whether a SIGINT would not be lost. In a sandbox the engine is process 1,
// which gets no signal until it has a handler. An engine has a handler once it has printed
// anything.
func (p *Process) receivesSignals() bool {
	if _, err := os.Stat(p.path(sandboxInfoExtension)); err != nil {
		return true // There is no sandbox.
	}
	output, err := os.Stat(p.path(outputExtension))
	return err == nil && output.Size() > 0
}
