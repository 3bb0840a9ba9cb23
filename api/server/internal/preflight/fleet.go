package preflight

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// DeclaresCloud reports whether a fleet describes its cloud. Otherwise it at most names one.
func DeclaresCloud(f fleet.Fleet) bool { return f.Cloud.Type != "" }

// ResolveDeclaredCloud compares the cloud that a fleet declares with the one on record. If they are
// the same, it returns a cloud that has only its name. If the fleet adds or changes the cloud, it
// returns the declared one, with the controller that this is bound to, if any.
func (c *Checker) ResolveDeclaredCloud(ctx context.Context, declared inventory.Cloud) (inventory.Cloud, error) {
	current, err := c.State.Cloud(ctx, declared.Name)
	if errors.Is(err, errors.NotFound) {
		return c.BindIfLocal(declared), nil
	}
	if err != nil {
		return inventory.Cloud{}, err
	}
	if current.Type == declared.Type && current.SameAs(declared) {
		return inventory.Cloud{Name: declared.Name}, nil
	}
	declared.Controller = current.Controller
	return declared, nil
}

// CheckDeclaredCloud checks a cloud that a fleet adds or changes. It returns the cloud with the
// revision that a change was checked against, so that state can refuse if that is out of date.
func (c *Checker) CheckDeclaredCloud(ctx context.Context, declared inventory.Cloud) (inventory.Cloud, error) {
	current, err := c.State.Cloud(ctx, declared.Name)
	isNew := errors.Is(err, errors.NotFound)
	if err != nil && !isNew {
		return inventory.Cloud{}, err
	}

	// A cloud of another type has nothing in common with the current one that could be compared.
	if isNew || current.Type != declared.Type {
		if err := c.CheckNewCloud(ctx, declared); err != nil {
			return inventory.Cloud{}, err
		}
		return declared, nil
	}

	declared.Revision = current.Revision
	const force = false
	if err := c.CheckCloudChange(ctx, current, declared, force); err != nil {
		return inventory.Cloud{}, err
	}
	return declared, nil
}

// CheckFleet refuses config and pools that the fleet's cloud could never start, or whose forge refuses them.
func (c *Checker) CheckFleet(ctx context.Context, f fleet.Fleet) error {
	m, err := c.modelOfFleet(ctx, f)
	if err != nil {
		return err
	}
	cloud := f.Cloud
	if !DeclaresCloud(f) {
		cloud, err = c.State.Cloud(ctx, m.Cloud)
		if err != nil {
			return err
		}
	}
	specs, err := c.newSpecChecker(ctx, cloud, m)
	if err != nil {
		return err
	}

	if err := specs.checkDefaultBase(ctx, f.Config); err != nil {
		return err
	}
	for _, pool := range f.Pools {
		if err := c.checkPool(ctx, m, specs, pool); err != nil {
			return errors.Annotatef(err, "pool %q", pool.Name)
		}
	}
	return c.checkForges(ctx, m, f.Pools)
}

// modelOfFleet returns the fleet's model or, if that does not exist yet, the model as it will be.
func (c *Checker) modelOfFleet(ctx context.Context, f fleet.Fleet) (inventory.Model, error) {
	m, err := c.State.FindModel(ctx, f.Model)
	if errors.Is(err, errors.NotFound) {
		return inventory.Model{Cloud: cmp.Or(f.Cloud.Name, model.LocalCloud), Config: config.Default()}, nil
	}
	return m, err
}

// checkSettingsFrom checks the names of the settings that take outputs. Their values are not known yet.
func (c *Checker) checkSettingsFrom(ctx context.Context, cloud inventory.Cloud, refs inventory.OutputRefs) error {
	if len(refs) == 0 {
		return nil
	}
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil {
		return err
	}
	return c.checkAgainstType(ctx, provider.Describe(), machine.Spec{Settings: refs.Texts()})
}

func (c *Checker) checkPool(ctx context.Context, m inventory.Model, specs specChecker, pool fleet.Pool) error {
	if err := specs.check(ctx, pool.Spec, ""); err != nil {
		return err
	}
	if _, keepsVolumes := specs.environ.(environs.VolumeKeeper); len(pool.Volumes) > 0 && !keepsVolumes {
		return apierror.Invalidf("cloud %q is of the type %s, which has no volumes; oci and lxd have them", specs.cloud.Name, specs.cloud.Type)
	}
	if err := c.checkSettingsFrom(ctx, specs.cloud, pool.SettingsFrom); err != nil {
		return err
	}
	if err := specs.checkClaims(pool.Claims); err != nil {
		return err
	}
	for _, containers := range pool.Containers {
		if err := c.checkContainers(ctx, m, containers.Type, containers.Spec); err != nil {
			return err
		}
	}
	return nil
}
