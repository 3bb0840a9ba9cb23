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
)

const (
	unitName = "croft-agent.service"
	unitPath = "/etc/systemd/system/" + unitName

	// bootPatience is how long a systemd that has only just started may take to answer.
	bootPatience = 2 * time.Minute
)

// With KillMode=process, stopping the agent leaves the machine's containers running.
// The supervisor ends without failure only when it is told to, or is uninstalled.
const unitFormat = `[Unit]
Description=Croft machine agent
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart=%[1]s/croft agent supervise --dir %[1]s
Restart=on-failure
RestartSec=1
KillMode=process
Delegate=yes
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

// isService reports whether the agent is the host's own, on a host with systemd.
// Any number of others can run from directories of their own.
func (c MachineConfig) isService() bool {
	first, _ := os.Readlink("/proc/1/exe")
	_, err := os.Stat("/run/systemd/system")
	return c.Dir == launch.AgentDir && os.Geteuid() == 0 && (err == nil || filepath.Base(first) == "systemd")
}

func installService(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(unitPath), 0o755); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(unitPath, fmt.Appendf(nil, unitFormat, launch.AgentDir), 0o644); err != nil {
		return errors.Trace(err)
	}
	if err := os.Chmod(unitPath, 0o644); err != nil { // whatever the umask is
		return errors.Trace(err)
	}
	err := systemctl(ctx, "daemon-reload")
	for deadline := time.Now().Add(bootPatience); err != nil && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		err = systemctl(ctx, "daemon-reload")
	}
	if err == nil {
		err = systemctl(ctx, "enable", "--no-reload", unitName)
	}
	if err != nil {
		return err
	}
	// The boot may be waiting for this very command, which so must not wait for the boot.
	return systemctl(ctx, "restart", "--no-block", unitName)
}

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
	if said, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
		return errors.Errorf("systemctl %s failed (%v): %s", args[0], err, text.Line(string(said)))
	}
	return nil
}
