// Package process is the cloud and container type whose instance is an agent process with a
// directory of its own. The type isolates nothing, and needs nothing installed.
//
// The broker is that of environs/internal/local. This package only starts and stops the agent.
//
// It is not offered to other programs.
package process

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/durable"
)

// Provider is the type "process".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: "process", Containers: true, Local: true}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	return local.NewBroker(params.Dir, runtime{agentBinary: params.AgentBinary}), nil
}

// runtime is the local.Runtime that runs each instance with the commands of "croft agent".
type runtime struct {
	agentBinary func(launch.Platform) (string, error)
}

// agentDir returns the directory in which an instance's agent keeps its files.
func agentDir(inst local.Instance) string {
	return filepath.Join(inst.Dir, "agent")
}

// Check implements local.Runtime.
func (runtime) Check(spec machine.Spec) error {
	if spec.Base != "" && spec.Base != local.HostBase {
		return errors.Errorf("base %q is not available here; the only one is %q", spec.Base, local.HostBase)
	}
	return nil
}

// Prepare implements local.Runtime. It writes the file that tells the agent how to join.
func (runtime) Prepare(_ context.Context, inst local.Instance, agent launch.Agent) error {
	if err := os.Mkdir(agentDir(inst), 0o700); err != nil {
		return errors.Trace(err)
	}
	return durable.WriteJSON(filepath.Join(agentDir(inst), launch.AgentFile), agent)
}

// Boot implements local.Runtime.
func (r runtime) Boot(ctx context.Context, inst *local.Instance, console *os.File) error {
	binary, err := r.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}

	// The command returns once the supervisor runs. With --attach, the supervisor keeps the
	// command's output, and so holds the console's lock.
	start := agentCommand(ctx, binary, *inst, "start", "--attach")
	start.Stdout = console
	start.Stderr = console
	if err := start.Run(); err != nil {
		return errors.Errorf("cannot start the agent: %v: %s", err, inst.LastConsoleLine())
	}

	wanted := inst.Constraints
	if wanted.Cores != 0 || wanted.Mem != 0 || wanted.RootDisk != 0 {
		inst.Note = "cores, mem and root-disk cannot be enforced on a process"
	}
	return nil
}

// Halt implements local.Runtime.
func (r runtime) Halt(ctx context.Context, inst local.Instance) error {
	if _, err := os.Stat(inst.ConsolePath()); errors.Is(err, fs.ErrNotExist) {
		// The instance was never booted.
		return nil
	}
	return r.stopAgent(ctx, inst, "halt")
}

// Release implements local.Runtime. A machine's containers are processes of their own,
// which do not end with the machine's agent.
func (r runtime) Release(ctx context.Context, inst local.Instance) error {
	containersDir := filepath.Join(agentDir(inst), launch.ContainersDir)
	if _, err := os.Stat(containersDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return r.stopAgent(ctx, inst, "uninstall")
}

// stopAgent runs "croft agent halt" or "croft agent uninstall" for an instance.
func (r runtime) stopAgent(ctx context.Context, inst local.Instance, subcommand string) error {
	binary, err := r.agentBinary(launch.Here())
	if err != nil {
		// The store of agent binaries can fail, as on a full disk, and that must not keep a machine
		// alive. The running program is also an agent, and needs no copy for so short a run.
		binary, err = os.Executable()
		if err != nil {
			return errors.Trace(err)
		}
	}

	output, err := agentCommand(ctx, binary, inst, subcommand).CombinedOutput()
	if err != nil {
		return errors.Errorf("cannot %s the agent: %v: %s", subcommand, err, text.Line(string(output)))
	}
	return nil
}

// agentCommand returns the command "croft agent ARGS --dir DIR" for an instance.
func agentCommand(ctx context.Context, binary string, inst local.Instance, args ...string) *exec.Cmd {
	allArgs := slices.Concat([]string{"agent"}, args, []string{"--dir", agentDir(inst)})
	command := exec.CommandContext(ctx, binary, allArgs...)
	command.Env = agentEnvironment(os.Environ())
	return command
}

// inheritedVariables are the only variables that an agent inherits. The environment of a
// controller may have secrets, and a machine needs none of them.
var inheritedVariables = []string{
	"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "LXD_DIR", "CNI_PATH",
}

// agentEnvironment picks the inherited variables from a list of NAME=VALUE pairs.
func agentEnvironment(pairs []string) []string {
	// The result must not be nil, since a command whose Env is nil inherits everything.
	inherited := []string{}
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if slices.Contains(inheritedVariables, name) {
			inherited = append(inherited, pair)
		}
	}
	return inherited
}
