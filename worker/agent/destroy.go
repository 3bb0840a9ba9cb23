package agent

import (
	"context"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// DestroyLocal destroys the instances that providers keep below dir. It is for when
// their provisioner is gone for good.
func DestroyLocal(ctx context.Context, providers environs.Providers, dir, executable string) error {
	for _, provider := range providers {
		if provider.Describe().Local {
			if err := destroyOwned(ctx, provider, dir, executable, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// destroyOwned destroys an owner's instances of a type, if that has made its directory below dir.
func destroyOwned(ctx context.Context, provider environs.Provider, dir, executable string, owner instance.Tags) (err error) {
	description := provider.Describe()
	if _, err := os.Stat(description.Dir(dir)); err != nil {
		return nil // it has never had one
	}
	defer errors.DeferredAnnotatef(&err, "cannot destroy the instances of type %s", description.Type)
	broker, err := provider.Open(environs.OpenParams{
		Config: environs.Config{Model: config.Default()}, Owner: owner, Dir: description.Dir(dir), AgentBinary: MachineConfig{Executable: executable}.agentBinary,
	})
	if err != nil {
		return err
	}
	listed, err := broker.Instances(ctx)
	if err != nil {
		return err
	}
	var ids []instance.ID
	for _, in := range listed {
		if in.Tags.Has(owner) {
			ids = append(ids, in.ID)
		}
	}
	return broker.DestroyInstances(ctx, ids)
}
