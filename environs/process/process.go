// Package process is the cloud and container type whose instance is an agent
// process with a directory of its own. It isolates nothing, and needs nothing.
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

type runtime struct {
	agentBinary func(launch.Platform) (string, error)
}

func agentDir(in local.Instance) string {
	return filepath.Join(in.Dir, "agent")
}

func (runtime) Check(base string, _ machine.Overrides) error {
	if base != "" && base != local.HostBase {
		return errors.Errorf("base %q is not available here; the only one is %q", base, local.HostBase)
	}
	return nil
}

func (runtime) Prepare(_ context.Context, in local.Instance, agent launch.Agent) error {
	if err := os.Mkdir(agentDir(in), 0o700); err != nil {
		return errors.Trace(err)
	}
	return durable.WriteJSON(filepath.Join(agentDir(in), launch.AgentFile), agent)
}

func (r runtime) Boot(ctx context.Context, in *local.Instance, console *os.File) error {
	binary, err := r.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}
	start := agentCommand(ctx, binary, *in, "start", "--attach")
	start.Stdout, start.Stderr = console, console
	if err := start.Run(); err != nil {
		return errors.Errorf("cannot start the agent: %v: %s", err, in.LastWords())
	}
	if c := in.Constraints; c.Cores != 0 || c.Mem != 0 || c.RootDisk != 0 {
		in.Note = "cores, mem and root-disk cannot be enforced on a process"
	}
	return nil
}

func (r runtime) Halt(ctx context.Context, in local.Instance) error {
	if _, err := os.Stat(in.ConsolePath()); errors.Is(err, fs.ErrNotExist) {
		return nil // it was never booted
	}
	return r.end(ctx, in, "halt")
}

// Purge ends the machine's containers, which are processes of their own.
func (r runtime) Purge(ctx context.Context, in local.Instance) error {
	if _, err := os.Stat(filepath.Join(agentDir(in), launch.ContainersDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return r.end(ctx, in, "uninstall")
}

// end runs one of the commands that take an agent down.
func (r runtime) end(ctx context.Context, in local.Instance, verb string) error {
	binary, err := r.agentBinary(launch.Here())
	if err != nil {
		// A store of agents that fails, as on a full disk, must keep no machine alive. The program
		// that provisions machines is also their agent, and needs no copy for so short a run.
		if binary, err = os.Executable(); err != nil {
			return errors.Trace(err)
		}
	}
	if output, err := agentCommand(ctx, binary, in, verb).CombinedOutput(); err != nil {
		return errors.Errorf("cannot %s the agent: %v: %s", verb, err, text.Line(string(output)))
	}
	return nil
}

func agentCommand(ctx context.Context, binary string, in local.Instance, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, binary, slices.Concat([]string{"agent"}, args, []string{"--dir", agentDir(in)})...)
	// The environment of a controller may have secrets, and a machine needs none.
	command.Env = []string{}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if slices.Contains([]string{"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "LXD_DIR", "CNI_PATH"}, name) {
			command.Env = append(command.Env, pair)
		}
	}
	return command
}
