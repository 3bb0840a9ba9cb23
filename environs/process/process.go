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
	start, err := r.agent(ctx, *in, "start", "--attach")
	if err != nil {
		return err
	}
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
	stop, err := r.agent(ctx, in, "halt")
	if err != nil {
		return err
	}
	return run(stop)
}

// Purge ends the machine's containers, which are processes of their own.
func (r runtime) Purge(ctx context.Context, in local.Instance) error {
	if _, err := os.Stat(filepath.Join(agentDir(in), launch.ContainersDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	uninstall, err := r.agent(ctx, in, "uninstall")
	if err != nil {
		return err
	}
	return run(uninstall)
}

func run(command *exec.Cmd) error {
	if said, err := command.CombinedOutput(); err != nil {
		return errors.Errorf("cannot %s the agent: %v: %s", command.Args[2], err, text.Line(string(said)))
	}
	return nil
}

func (r runtime) agent(ctx context.Context, in local.Instance, args ...string) (*exec.Cmd, error) {
	binary, err := r.agentBinary(launch.Here())
	if err != nil {
		return nil, errors.Trace(err)
	}
	command := exec.CommandContext(ctx, binary, slices.Concat([]string{"agent"}, args, []string{"--dir", agentDir(in)})...)
	// The environment of a controller may have secrets, and a machine needs none.
	command.Env = []string{}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if slices.Contains([]string{"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "LXD_DIR", "CNI_PATH"}, name) {
			command.Env = append(command.Env, pair)
		}
	}
	return command, nil
}
