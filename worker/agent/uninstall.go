package agent

import (
	"context"
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/worker/scripts"
)

// Uninstall stops a machine agent and its scripts, destroys its containers, and removes its service
// and its directory.
func Uninstall(ctx context.Context, config MachineConfig) error {
	identity, err := config.readIdentity()
	if err != nil {
		return err
	}
	if err := StopSupervisor(ctx, config); err != nil {
		return err
	}
	return removeFromHost(ctx, config, identity)
}

// removeFromHost removes all that the agent has put on its host. It does not stop the agent, so an
// agent can call it for itself.
func removeFromHost(ctx context.Context, config MachineConfig, identity launch.Agent) error {
	if err := scripts.Dir(config.Dir).KillAll(ctx); err != nil {
		return err
	}
	if err := destroyContainers(ctx, config, identity); err != nil {
		return err
	}
	if runsAsService(config) {
		if err := removeService(ctx); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(config.Dir); err != nil {
		return errors.Trace(err)
	}

	// The claim file marks the host as taken. It goes last, so that no other machine is installed
	// on a host that is only half cleared.
	err := os.Remove(config.Dir + enlist.ClaimSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Trace(err)
}

// destroyContainers destroys the machine's own containers, of every type.
func destroyContainers(ctx context.Context, config MachineConfig, identity launch.Agent) error {
	for _, provider := range config.Providers {
		containerType := machine.ContainerType(provider.Describe().Type)
		owner := instance.Tags{
			instance.TagModel: string(identity.Model),
			instance.TagOwner: string(machine.ContainerOwner(identity.Machine, containerType)),
		}
		if err := config.containerHost().Destroy(ctx, provider, owner); err != nil {
			return err
		}
	}
	return nil
}
