package preflight

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// BindIfLocal returns a new cloud bound to this controller, if only one host can reach that cloud.
// It leaves any other cloud as it is, and also one that names its controller.
func (c *Checker) BindIfLocal(cloud inventory.Cloud) inventory.Cloud {
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil || cloud.Controller != "" {
		// An unknown type is refused by CheckNewCloud.
		return cloud
	}
	cloudType := provider.Describe()
	onlyOnOneHost := cloudType.Local || (cloudType.OnHost != nil && cloudType.OnHost(cloud.Settings))
	if onlyOnOneHost {
		cloud.Controller = c.State.Name()
	}
	return cloud
}

// CheckNewCloud refuses a cloud whose settings or credential do not work.
func (c *Checker) CheckNewCloud(ctx context.Context, cloud inventory.Cloud) error {
	opened, err := c.checkAndOpen(ctx, cloud)
	if err != nil {
		return err
	}
	return opened.verify(ctx, cloud.Name)
}

// CheckCloudChange refuses new settings, or another credential, that do not work, or with which the
// cloud would no longer show its instances. With force, the cloud itself is not asked.
func (c *Checker) CheckCloudChange(ctx context.Context, current, changed inventory.Cloud, force bool) error {
	opened, err := c.checkAndOpen(ctx, changed)
	if err != nil {
		return err
	}
	if force || changed.SameAs(current) {
		return nil
	}
	if err := opened.verify(ctx, changed.Name); err != nil {
		return err
	}

	differs := func(name string) bool { return changed.Settings[name] != current.Settings[name] }
	if slices.ContainsFunc(c.FixedSettings(changed.Type), differs) {
		// State refuses this change if there are instances, and without any there is nothing to lose.
		return nil
	}
	// For the other settings and for the credential, only the cloud can say whether they still lead
	// to the same instances.
	secrets, err := c.State.Secrets(ctx, changed.Credential)
	if err != nil {
		return err
	}
	return errors.Annotatef(c.checkSameInstances(ctx, changed, secrets), "cannot change cloud %q", changed.Name)
}

// FixedSettings returns the names of the settings that must not change while a cloud of a type has
// instances. State enforces that, in the transaction of the change. An unknown type has none.
func (c *Checker) FixedSettings(cloudType model.CloudType) []string {
	provider, err := c.Providers.Cloud(cloudType)
	if err != nil {
		return nil
	}
	return fixedSettings(provider.Describe())
}

// CheckCredentialChange refuses new values of a credential with which any cloud that uses the
// credential would no longer show its instances.
func (c *Checker) CheckCredentialChange(ctx context.Context, name string, secrets model.Secrets) error {
	clouds, err := c.State.Clouds(ctx)
	if err != nil {
		return err
	}
	for _, cloud := range clouds {
		usesCredential := cloud.Credential != "" && cloud.Credential == name
		if !usesCredential {
			continue
		}
		if err := c.checkSameInstances(ctx, cloud, secrets); err != nil {
			return err
		}
	}
	return nil
}

// checkAndOpen makes the checks of a cloud that need no call to it.
func (c *Checker) checkAndOpen(ctx context.Context, cloud inventory.Cloud) (openCloud, error) {
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil {
		return openCloud{}, err
	}
	cloudType := provider.Describe()
	if err := checkSettings(cloudType, cloud.Settings); err != nil {
		return openCloud{}, err
	}
	if err := checkPrograms(cloudType, cloud.Settings); err != nil {
		return openCloud{}, err
	}
	return c.open(ctx, cloud, withoutModel())
}

// verify has the cloud itself try the settings and the credential, if its type can do that.
func (o openCloud) verify(ctx context.Context, cloudName string) error {
	verifier, canVerify := o.environ.(environs.Verifier)
	if !canVerify {
		return nil
	}
	_, err := callCloud(ctx, cloudTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, verifier.Verify(ctx)
	})
	if err != nil {
		return apierror.Invalidf("cloud %q does not work: %s", cloudName, o.scrub(err))
	}
	return nil
}
