package supervisor

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/croftworks/croft/worker/internal/programs"
)

// stopTimeout is how long an agent has from SIGTERM to SIGKILL.
const stopTimeout = 5 * time.Second

// An agentRunner starts and stops the agent of one directory.
type agentRunner struct {
	dir string

	// originalProgram is the supervisor's own, which is also the agent until there is an upgrade.
	originalProgram string

	children reaper
}

// runOnce starts the agent, and returns when that has ended. It stops the agent if ctx ends, or if
// the agent is an upgrade that fails its trial.
func (a agentRunner) runOnce(ctx context.Context) {
	program, trialTimeout := a.upgrades().ProgramToRun(a.originalProgram)
	onTrial := a.upgrades().OnTrial()
	pid, started := a.startOrFallBack(program)
	if !started {
		return
	}

	if trialTimeout > 0 {
		stillRuns := a.watchTrial(ctx, pid, onTrial, trialTimeout)
		if !stillRuns {
			return
		}
	}

	exited := a.children.waitFor(ctx, pid)
	if !exited {
		a.stop(pid)
	}
}

func (a agentRunner) upgrades() programs.Dir {
	return programs.Dir(a.dir)
}

// startOrFallBack starts a program as the agent. If that is an upgrade which cannot be started,
// then one on trial is rejected, and one that was accepted gives way to the original program.
func (a agentRunner) startOrFallBack(program string) (pid int, started bool) {
	pid, err := a.start(program)
	if err != nil && program != a.originalProgram {
		logf("ERROR", "cannot start the upgraded agent: %v", err)
		wasOnTrial := a.upgrades().RejectTrial("the new one cannot be started: " + err.Error())
		if wasOnTrial {
			return 0, false // The next start takes the program from before the trial.
		}
		pid, err = a.start(a.originalProgram)
	}
	if err != nil {
		logf("ERROR", "cannot start the agent: %v", err)
		return 0, false
	}
	return pid, true
}

// start runs a program as the agent, with the supervisor's environment and standard streams.
func (a agentRunner) start(program string) (pid int, err error) {
	args := []string{a.originalProgram, "agent", "run", "--dir", a.dir}
	return syscall.ForkExec(program, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
}

// watchTrial waits out the trial of an upgraded agent. The agent passes by accepting the trial
// itself, once it has joined the controller. Otherwise the trial is rejected here, and the agent is
// stopped. watchTrial reports whether the agent still runs.
func (a agentRunner) watchTrial(ctx context.Context, pid int, onTrial string, timeout time.Duration) (stillRuns bool) {
	trial, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	exited := a.children.waitFor(trial, pid)
	if a.upgrades().OnTrial() != onTrial {
		// The agent has accepted its trial, and may even have begun that of its successor.
		return !exited
	}
	if exited {
		a.upgrades().RejectTrial("the new one ended before it had joined")
		return false
	}
	if ctx.Err() != nil {
		return true // The supervisor is stopping, so the trial is left for the next one.
	}

	rejected := a.upgrades().RejectTrial("the new one did not join within " + timeout.String())
	if rejected {
		a.stop(pid)
		return false
	}
	return true
}

// stop sends the agent SIGTERM, and SIGKILL if it has not exited after stopTimeout.
func (a agentRunner) stop(pid int) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()

	_ = syscall.Kill(pid, syscall.SIGTERM)
	exited := a.children.waitFor(ctx, pid)
	if !exited {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
