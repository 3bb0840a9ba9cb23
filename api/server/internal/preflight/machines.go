package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// zonesTimeout is how long a check waits for a cloud's zones. It is short, since the check can do
// without them.
const zonesTimeout = 3 * time.Second

// CheckNewMachines refuses machines or containers that could never be started in a model.
func (c *Checker) CheckNewMachines(
	ctx context.Context, m inventory.Model, spec machine.Spec, placement machine.Placement,
) error {
	isContainer := placement.Type != ""
	if !isContainer {
		return c.checkOnModelsCloud(ctx, m, spec, placement.Zone)
	}
	if placement.Host != "" {
		return c.checkContainers(ctx, m, placement.Type, spec)
	}

	// Each container gets a new host, and the two share the spec. The instance types and the zones
	// are only for the host, and the base and the settings only for the container.
	containerSpec := spec
	containerSpec.Constraints.InstanceTypes = nil
	containerSpec.Constraints.Zones = nil
	if err := c.checkContainers(ctx, m, placement.Type, containerSpec); err != nil {
		return err
	}
	hostSpec := spec
	hostSpec.Base = ""
	hostSpec.Settings = nil
	return c.checkOnModelsCloud(ctx, m, hostSpec, placement.Zone)
}

// checkOnModelsCloud refuses a machine that its model's cloud could never start. If nothing in
// particular is asked for, the cloud is not even opened.
func (c *Checker) checkOnModelsCloud(ctx context.Context, m inventory.Model, spec machine.Spec, zone string) error {
	if zone == "" && spec.Equal(machine.Spec{}) {
		return nil
	}
	specs, err := c.specCheckerForModel(ctx, m)
	if err != nil {
		return err
	}
	return specs.check(ctx, spec, zone)
}

// checkContainers refuses containers that no host could start. An empty type is the model's default.
func (c *Checker) checkContainers(
	ctx context.Context, m inventory.Model, containerType machine.ContainerType, spec machine.Spec,
) error {
	if containerType == "" {
		containerType = m.Config.DefaultContainerType
	}
	provider, err := c.Providers.Container(containerType)
	if err != nil {
		return err
	}
	if err := c.checkAgainstType(ctx, provider.Describe(), spec); err != nil {
		return err
	}
	if len(spec.Constraints.Zones) > 0 {
		return apierror.Invalidf("containers of type %s have no zones: they are where their host is", containerType)
	}

	// As a type of container, a provider has no settings and no credential.
	opened, err := c.openWith(ctx, inventory.Cloud{Type: model.CloudType(containerType)}, nil, m)
	if err != nil {
		return err
	}
	checker, canCheck := opened.environ.(environs.Checker)
	if !canCheck {
		return nil
	}
	// The provider would compare the architecture with this host's, but the container's host counts.
	spec.Constraints.Arch = ""
	if err := checker.Check(spec); err != nil {
		return apierror.Invalid(errors.Annotatef(err, "containers of type %s", containerType))
	}
	return nil
}

// checkAgainstType refuses a spec that asks for more than any cloud of a type offers to the caller.
func (c *Checker) checkAgainstType(ctx context.Context, cloudType environs.Description, spec machine.Spec) error {
	if spec.Constraints.Pids != 0 && !cloudType.LimitsProcesses {
		return apierror.Invalidf("the type %s cannot limit processes; leave out the constraint pids", cloudType.Type)
	}
	for _, setting := range cloudType.Settings {
		if setting.AdminOnly && spec.Settings[setting.Name] != "" && !c.CallerIsAdmin(ctx) {
			return apierror.Forbiddenf("only an admin may give a machine the setting %s, which reaches into its host", setting.Name)
		}
	}
	return checkOverrides(cloudType, spec.Settings)
}

// A specChecker checks the specs of machines against one cloud, which it has opened.
type specChecker struct {
	checker *Checker
	cloud   inventory.Cloud
	environ environs.Environ
}

func (c *Checker) specCheckerForModel(ctx context.Context, m inventory.Model) (specChecker, error) {
	cloud, err := c.State.Cloud(ctx, m.Cloud)
	if err != nil {
		return specChecker{}, err
	}
	return c.newSpecChecker(ctx, cloud, m)
}

func (c *Checker) newSpecChecker(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (specChecker, error) {
	opened, err := c.open(ctx, cloud, m)
	if err != nil {
		return specChecker{}, err
	}
	return specChecker{checker: c, cloud: cloud, environ: opened.environ}, nil
}

// check refuses a machine that the cloud could never start. The zone is that of the machine's
// placement, and may be empty.
func (s specChecker) check(ctx context.Context, spec machine.Spec, zone string) error {
	provider, err := s.checker.Providers.Cloud(s.cloud.Type)
	if err != nil {
		return err
	}
	if err := s.checker.checkAgainstType(ctx, provider.Describe(), spec); err != nil {
		return err
	}
	if checker, canCheck := s.environ.(environs.Checker); canCheck {
		if err := checker.Check(spec); err != nil {
			return apierror.Invalid(errors.Annotatef(err, "cloud %q", s.cloud.Name))
		}
	}
	if err := s.checker.checkAgentExists(spec.Constraints.Arch); err != nil {
		return err
	}

	wantedZones := spec.Constraints.Zones
	if zone != "" {
		wantedZones = append([]string{zone}, wantedZones...)
	}
	return s.checkZones(ctx, wantedZones)
}

// checkZones refuses a zone that the cloud does not have. If the cloud cannot be asked, every zone
// passes: the provisioner asks again, and the machine's status then shows the answer.
func (s specChecker) checkZones(ctx context.Context, wanted []string) error {
	if len(wanted) == 0 || s.checker.isOnAnotherController(s.cloud) {
		return nil
	}
	var existing []string
	if zoned, hasZones := s.environ.(environs.Zoned); hasZones {
		var err error
		existing, err = callCloud(ctx, zonesTimeout, zoned.Zones)
		if err != nil {
			return nil //nolint:nilerr // a cloud that does not answer must not block the request
		}
	}

	for _, zone := range wanted {
		if !slices.Contains(existing, zone) {
			return apierror.Invalidf("cloud %q has no zone %q; %s", s.cloud.Name, zone, text.Suggest(zone, existing))
		}
	}
	return nil
}

// checkAgentExists refuses an architecture for which the controller has no agent binary.
func (c *Checker) checkAgentExists(arch string) error {
	if arch == "" {
		return nil
	}
	current, err := c.Binaries.Current()
	if err != nil {
		return err
	}
	return apierror.Invalid(launch.Controller{Binaries: current}.Serves(launch.Platform{Arch: arch}))
}
