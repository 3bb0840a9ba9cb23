package agent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/supervisor"
)

// StartSupervisor starts a machine agent's supervisor in a session of its own,
// unless one runs. Its output goes to output, or if that is nil to a log in the
// agent's directory.
func StartSupervisor(ctx context.Context, config MachineConfig, output *os.File) error {
	if _, err := config.readAgent(); err != nil {
		return err
	}
	lockPath := filepath.Join(config.Dir, supervisor.Lock)
	if pid, err := lockfile.Holder(lockPath); pid != 0 || err != nil {
		return err
	}
	if output == nil {
		var err error
		if output, err = os.OpenFile(filepath.Join(config.Dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return errors.Trace(err)
		}
		defer func() { _ = output.Close() }()
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), config.Executable, supervisor.Args(config.Dir)...)
	command.Dir, command.Stdout, command.Stderr = "/", output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return errors.Trace(err)
	}
	// Until it has its lock, StopSupervisor could not find it.
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		ended, _ := syscall.Wait4(command.Process.Pid, nil, syscall.WNOHANG, nil)
		if pid, err := lockfile.Holder(lockPath); pid != 0 || err != nil {
			return err
		}
		if ended > 0 {
			return errors.Errorf("the supervisor ended at once; see %s", output.Name())
		}
	}
	return errors.Trace(ctx.Err())
}

// StopSupervisor ends a machine agent and its supervisor, and leaves the
// machine's containers running.
func StopSupervisor(ctx context.Context, config MachineConfig) error {
	pid, err := lockfile.Stop(ctx, filepath.Join(config.Dir, supervisor.Lock), stopPatience+time.Second)
	if err != nil {
		return err
	}
	if pid != 0 {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // whatever else was in its group
	}
	_, err = lockfile.Stop(ctx, filepath.Join(config.Dir, agentLock), stopPatience)
	return err
}
