package server

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// zonesPatience is how long a check waits for the zones, without which it can do.
const zonesPatience = 3 * time.Second

// A specChecker checks what is asked of the machines of one cloud.
type specChecker struct {
	server  *Server
	cloud   inventory.Cloud
	environ environs.Environ
}

func (s *Server) newSpecChecker(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (specChecker, error) {
	environ, _, err := s.look(ctx, cloud, m)
	return specChecker{server: s, cloud: cloud, environ: environ}, err
}

// check refuses what the cloud could never start. Zone is that of the placement.
func (c specChecker) check(ctx context.Context, spec machine.Spec, zone string) error {
	provider, err := c.server.config.Providers.Cloud(c.cloud.Type)
	if err != nil {
		return err
	}
	if err := checkOverrides(provider.Describe(), spec.Settings); err != nil {
		return invalid(err)
	}
	if checker, ok := c.environ.(environs.Checker); ok {
		if err := checker.Check(spec); err != nil {
			return invalid(errors.Annotatef(err, "cloud %q", c.cloud.Name))
		}
	}
	if err := c.server.checkAgent(spec.Constraints.Arch); err != nil {
		return err
	}
	wanted := spec.Constraints.Zones
	if zone != "" {
		wanted = append([]string{zone}, wanted...)
	}
	if c.server.elsewhere(c.cloud.Controller) {
		return nil // its provisioner knows the zones
	}
	var zones []string
	if broker, ok := c.environ.(environs.Zoned); ok && len(wanted) > 0 {
		if zones, err = ask(ctx, zonesPatience, broker.Zones); err != nil {
			return nil //nolint:nilerr // the provisioner asks again, and status shows what it hears
		}
	}
	for _, zone := range wanted {
		if !slices.Contains(zones, zone) {
			return invalid(errors.Errorf("cloud %q has no zone %q; %s", c.cloud.Name, zone, text.Suggest(zone, zones)))
		}
	}
	return nil
}

// checkDefaultBase refuses a default-base among the values that the cloud could never start.
func (c specChecker) checkDefaultBase(ctx context.Context, values config.Values) error {
	base := values[config.DefaultBaseKey]
	if base == "" {
		return nil
	}
	return errors.Annotatef(c.check(ctx, machine.Spec{Base: base}, ""), "bad value for %s", config.DefaultBaseKey)
}

// checkConfig refuses values that the model's cloud could never follow. It opens the cloud
// only if it has a say, so that a broken one does not stand in the way of other keys.
func (s *Server) checkConfig(ctx context.Context, m inventory.Model, values config.Values) error {
	if values[config.DefaultBaseKey] == "" {
		return nil
	}
	cloud, err := s.config.State.Cloud(ctx, m.Cloud)
	if err != nil {
		return err
	}
	checker, err := s.newSpecChecker(ctx, cloud, m)
	if err != nil {
		return err
	}
	return checker.checkDefaultBase(ctx, values)
}

// checkContainers refuses containers that no host could start. An empty type is
// the model's default, which was checked when it was set.
func (s *Server) checkContainers(kind machine.ContainerType, spec machine.Spec, m inventory.Model) error {
	if kind == "" {
		kind = m.Config.DefaultContainerType
	}
	provider, err := s.config.Providers.Container(kind)
	if err != nil {
		return err
	}
	if err := checkOverrides(provider.Describe(), spec.Settings); err != nil {
		return invalid(err)
	}
	if len(spec.Constraints.Zones) > 0 {
		return invalid(errors.Errorf("containers of type %s have no zones: they are where their host is", kind))
	}
	environ, err := s.open(inventory.Cloud{Type: model.CloudType(kind)}, nil, nil, m)
	if checker, ok := environ.(environs.Checker); ok {
		// The architecture is that of the host, which may not be this one's.
		spec.Constraints.Arch = ""
		return invalid(errors.Annotatef(checker.Check(spec), "containers of type %s", kind))
	}
	return err
}
