package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/worker/internal/programs"
	"github.com/croftworks/croft/worker/scripts"
)

// Install makes the directory that of the agent whose JSON is in input, and starts it.
// Doing so again is harmless.
func Install(ctx context.Context, config MachineConfig, input io.Reader) error {
	var agent launch.Agent
	err := json.NewDecoder(input).Decode(&agent)
	if err == nil {
		_, err = machine.ParseID(string(agent.Machine))
	}
	if err != nil {
		return errors.Annotate(err, "the input does not describe an agent")
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.Chmod(config.Dir, 0o711); err != nil {
		return errors.Trace(err)
	}
	if old, err := config.readAgent(); err == nil && old.JoinSecret == agent.JoinSecret {
		agent = old // it may have learned new addresses
	} else if err == nil {
		// The image was made from another machine, whose agent must not run here.
		if err := forgetMachine(ctx, config); err != nil {
			return err
		}
	}
	if url := cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")); url != "" {
		agent.Proxy = launch.Proxy{URL: url, Except: cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))}
	}
	if err := config.writeAgent(agent); err != nil {
		return err
	}
	return Start(ctx, config)
}

// forgetMachine stops the agent of the machine that the directory was for, and drops all that it knew.
func forgetMachine(ctx context.Context, config MachineConfig) error {
	if err := StopSupervisor(ctx, config); err != nil {
		return errors.Trace(err)
	}
	if err := os.RemoveAll(filepath.Join(config.Dir, credentialFile)); err != nil {
		return errors.Trace(err)
	}
	if err := scripts.Dir(config.Dir).Forget(ctx); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(programs.Dir(config.Dir).Forget())
}

// Start starts the agent in the background: as a service, where there is systemd.
func Start(ctx context.Context, config MachineConfig) error {
	if config.isService() {
		return installService(ctx)
	}
	return StartSupervisor(ctx, config, nil)
}

// useProxy has this process, whatever started it, use the proxy that it was installed with.
func useProxy(proxy launch.Proxy) {
	if proxy.URL != "" {
		_, _ = os.Setenv("HTTPS_PROXY", proxy.URL), os.Setenv("NO_PROXY", proxy.Except) // a value with a NUL is no proxy
	}
}

// Uninstall ends a machine agent, destroys its containers, and removes its service and
// its directory.
func Uninstall(ctx context.Context, config MachineConfig) error {
	agent, err := config.readAgent()
	if err != nil {
		return err
	}
	if err := StopSupervisor(ctx, config); err != nil {
		return err
	}
	return config.erase(ctx, agent)
}

func (c MachineConfig) erase(ctx context.Context, agent launch.Agent) error {
	if err := scripts.Dir(c.Dir).KillAll(ctx); err != nil {
		return err
	}
	for _, provider := range c.Providers {
		kind := machine.ContainerType(provider.Describe().Type)
		owner := instance.Tags{instance.TagModel: string(agent.Model), instance.TagOwner: string(machine.ContainerOwner(agent.Machine, kind))}
		if err := destroyOwned(ctx, provider, c.containersDir(), c.Executable, owner); err != nil {
			return err
		}
	}
	if c.isService() {
		if err := removeService(ctx); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(c.Dir); err != nil {
		return errors.Trace(err)
	}
	// The claim goes last: until then, nobody else takes the host.
	if err := os.Remove(c.Dir + enlist.ClaimSuffix); !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	return nil
}
