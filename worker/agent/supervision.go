package agent

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/supervisor"
)

const (
	// agentStopTimeout is how long an agent gets to stop by itself, before it is killed.
	agentStopTimeout = 5 * time.Second

	// supervisorStopTimeout is longer, since the supervisor first waits for its agent.
	supervisorStopTimeout = agentStopTimeout + time.Second
)

// StartSupervisor starts a machine agent's supervisor in a session of its own, unless one runs
// already. The supervisor writes to output or, if that is nil, to a log in the agent's directory.
func StartSupervisor(ctx context.Context, config MachineConfig, output *os.File) error {
	if _, err := config.readIdentity(); err != nil {
		return err
	}
	running, err := supervisorRuns(config)
	if err != nil {
		return err
	}
	if running {
		return nil
	}

	if output == nil {
		log, err := os.OpenFile(config.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return errors.Trace(err)
		}
		defer func() { _ = log.Close() }()
		output = log
	}

	// The supervisor must outlive this call, and so is not tied to ctx.
	command := exec.CommandContext(context.WithoutCancel(ctx), config.Executable, supervisor.Args(config.Dir)...)
	command.Dir = "/"
	command.Stdout = output
	command.Stderr = output
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return errors.Trace(err)
	}
	return awaitSupervisorLock(ctx, config, command.Process.Pid, output.Name())
}

// supervisorRuns reports whether a process holds the supervisor's lock.
func supervisorRuns(config MachineConfig) (bool, error) {
	pid, err := lockfile.Holder(config.path(supervisor.Lock))
	return pid != 0, err
}

// awaitSupervisorLock waits until a supervisor that was just started holds its lock. Before that,
// StopSupervisor could not find it.
func awaitSupervisorLock(ctx context.Context, config MachineConfig, pid int, logName string) error {
	for ctx.Err() == nil {
		// The lock is looked at second. A supervisor that has ended because another took the lock
		// first is then no failure.
		endedPID, _ := syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		running, err := supervisorRuns(config)
		if err != nil {
			return err
		}
		if running {
			return nil
		}
		if endedPID > 0 {
			return errors.Errorf("the supervisor ended at once; see %s", logName)
		}
		time.Sleep(time.Millisecond)
	}
	return errors.Trace(ctx.Err())
}

// StopSupervisor ends a machine agent and its supervisor. The machine's scripts and containers
// keep running.
func StopSupervisor(ctx context.Context, config MachineConfig) error {
	pid, err := lockfile.Stop(ctx, config.path(supervisor.Lock), supervisorStopTimeout)
	if err != nil {
		return err
	}
	if pid != 0 {
		// Kill whatever else was in the supervisor's process group. Usually there is nothing.
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}

	// An agent may also run without a supervisor.
	_, err = lockfile.Stop(ctx, config.path(lockFile), agentStopTimeout)
	return err
}
