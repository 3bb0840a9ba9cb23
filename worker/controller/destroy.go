package controller

import (
	"context"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/worker/internal/localinstances"
)

// DestroyLocal destroys every instance that the local types of cloud keep below instancesDir. It is
// for when the controller that made them is gone for good.
func DestroyLocal(ctx context.Context, providers environs.Providers, instancesDir, executable string) error {
	host := localinstances.Host{Dir: instancesDir, Executable: executable}
	for _, provider := range providers {
		if !provider.Describe().Local {
			continue
		}
		if err := host.Destroy(ctx, provider, nil); err != nil {
			return err
		}
	}
	return nil
}
