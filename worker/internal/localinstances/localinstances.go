// Package localinstances says where the instances on this host live, and destroys them without a
// provisioner. The latter is needed when the provisioner is gone for good: after an agent is
// uninstalled, or a controller is taken down with all its machines.
package localinstances

import (
	"context"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// Host says where this host keeps its instances, and which agent they run.
type Host struct {
	// Dir has a directory for each type of cloud that has had instances here.
	Dir string

	// Executable is the agent for this host's own platform.
	Executable string
}

// AgentBinary returns the path of the agent for a platform. It is for environs.OpenParams.
func (h Host) AgentBinary(platform launch.Platform) (string, error) {
	if platform != launch.Here() {
		return "", errors.Errorf("the host has an agent only for %s, and not for %s", launch.Here(), platform)
	}
	return h.Executable, nil
}

// Destroy destroys the provider's instances that have all the owner's tags. With no tags, that is
// every instance.
func (h Host) Destroy(ctx context.Context, provider environs.Provider, owner instance.Tags) error {
	description := provider.Describe()
	dir := description.Dir(h.Dir)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // a type without a directory has never had an instance here
	}

	err := h.destroyIn(ctx, dir, provider, owner)
	return errors.Annotatef(err, "cannot destroy the instances of type %s", description.Type)
}

func (h Host) destroyIn(ctx context.Context, dir string, provider environs.Provider, owner instance.Tags) error {
	broker, err := provider.Open(environs.OpenParams{
		Config:      environs.Config{Model: config.Default()},
		Owner:       owner,
		Dir:         dir,
		AgentBinary: h.AgentBinary,
	})
	if err != nil {
		return err
	}
	listed, err := broker.Instances(ctx)
	if err != nil {
		return err
	}

	var owned []instance.ID
	for _, found := range listed {
		if found.Tags.Has(owner) {
			owned = append(owned, found.ID)
		}
	}
	return broker.DestroyInstances(ctx, owned)
}
