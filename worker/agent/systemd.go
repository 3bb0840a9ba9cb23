package agent

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
)

const (
	unitName = "croft-agent.service"
	unitPath = "/etc/systemd/system/" + unitName

	// systemdBootTimeout is how long a systemd that has only just started may take to answer.
	systemdBootTimeout = 2 * time.Minute
)

// unitFormat is the agent's unit file, with the agent's directory as its one argument.
//
// SELinux lets systemd run no program from /var/lib. It does let systemd run env, as an unconfined
// service, and that may run the agent. Unlike a label on the file, this outlasts a relabelling.
//
// With KillMode=process, stopping the agent leaves the machine's containers running.
// Restart=on-failure is enough, since the supervisor ends without failure only when it is told
// to, or is uninstalled.
const unitFormat = `[Unit]
Description=Croft machine agent
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/bin/env %[1]s/croft agent supervise --dir %[1]s
SyslogIdentifier=croft
Restart=on-failure
RestartSec=1
KillMode=process
Delegate=yes
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

// runsAsService reports whether systemd is to run the agent. That is so only for the host's own
// agent, in the standard directory. Any number of others can run from directories of their own.
func runsAsService(config MachineConfig) bool {
	return config.Dir == launch.AgentDir && os.Geteuid() == 0 && hostHasSystemd()
}

func hostHasSystemd() bool {
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		return true
	}
	// Early in a boot, systemd runs but has not yet made its directory.
	initProgram, _ := os.Readlink("/proc/1/exe")
	return filepath.Base(initProgram) == "systemd"
}

// installService writes the agent's unit, enables it, and starts or restarts the agent.
func installService(ctx context.Context) error {
	_, err := os.Stat(unitPath)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := writeUnit(); err != nil {
		return errors.Trace(err)
	}
	if err := awaitSystemd(ctx); err != nil {
		return err
	}
	if err := systemctl(ctx, "enable", "--no-reload", unitName); err != nil {
		return err
	}
	if err := syncService(); err != nil {
		return err
	}

	// Systemd reads a new unit by itself. A reload runs all of its generators, which can take seconds.
	if !isNew {
		if err := systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
	}
	// The boot may be waiting for this very command, so the command must not wait for the boot.
	return systemctl(ctx, "restart", "--no-block", unitName)
}

// syncService makes all that starts the agent outlast a power cut. User data runs only once, so nothing
// would install it again.
func syncService() error {
	unitDir := filepath.Dir(unitPath)
	for _, path := range []string{
		filepath.Join(launch.AgentDir, "croft"), launch.AgentDir, filepath.Dir(launch.AgentDir),
		unitPath, unitDir, filepath.Join(unitDir, "multi-user.target.wants"),
	} {
		if err := durable.Sync(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writeUnit() error {
	if err := os.MkdirAll(filepath.Dir(unitPath), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(unitPath, fmt.Appendf(nil, unitFormat, launch.AgentDir), 0o644); err != nil {
		return err
	}
	// The umask may have narrowed the mode that WriteFile was given.
	return os.Chmod(unitPath, 0o644)
}

// awaitSystemd waits until systemd answers, for at most systemdBootTimeout.
func awaitSystemd(ctx context.Context) error {
	deadline := time.Now().Add(systemdBootTimeout)
	for {

		err := systemctl(ctx, "show-environment")
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// removeService disables and removes the agent's unit, if there is one. It does not stop the
// agent, which may be the caller.
func removeService(ctx context.Context) error {
	if _, err := os.Stat(unitPath); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := systemctl(ctx, "disable", "--no-reload", unitName); err != nil {
		return err
	}
	if err := os.Remove(unitPath); err != nil {
		return errors.Trace(err)
	}
	return systemctl(ctx, "daemon-reload")
}

func systemctl(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput()
	if err != nil {
		return errors.Errorf("systemctl %s failed (%v): %s", args[0], err, text.Line(string(output)))
	}
	return nil
}
