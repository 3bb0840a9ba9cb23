package ec2

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// chooseHardware returns an image and an instance type of the same architecture. The first of the
// following that has an architecture decides it: the constraints, a base that is an AMI, a named
// instance type, and the controller's first agent for Linux.
func (a *account) chooseHardware(
	ctx context.Context, zone string, params launch.Params, spot bool,
) (image, instanceType, error) {
	base := cmp.Or(params.Base, defaultBase)
	needs := typeRequirements{constraints: params.Constraints, spot: spot, controller: params.Agent.Controller}

	if isAMIID(base) {
		// An AMI has one architecture, so the instance type must follow the image.
		ami, err := a.newestImage(ctx, imageQuery{base: base})
		if err != nil {
			return image{}, instanceType{}, err
		}
		if wantedArch := params.Constraints.Arch; wantedArch != "" && wantedArch != ami.arch {
			err := refusalf(environs.Permanent, "image %s is for %s, and not for %s", ami.id, ami.arch, wantedArch)
			return image{}, instanceType{}, err
		}
		needs.constraints.Arch = ami.arch
		chosen, err := a.chooseInstanceType(ctx, zone, params.InstanceType, needs)
		if err != nil {
			return image{}, instanceType{}, err
		}
		return ami, chosen, nil
	}

	// A named base exists for every architecture, so the image follows the instance type.
	chosen, err := a.chooseInstanceType(ctx, zone, params.InstanceType, needs)
	if err != nil {
		return image{}, instanceType{}, err
	}
	newest, err := a.newestImage(ctx, imageQuery{base: base, stream: params.ImageStream, arch: chosen.arch})
	if err != nil {
		return image{}, instanceType{}, err
	}
	return newest, chosen, nil
}

// typeRequirements are all that an instance type must meet for one start.
type typeRequirements struct {
	constraints constraints.Value
	spot        bool

	// controller must have an agent for the type's architecture.
	controller launch.Controller
}

// checkAgent returns an error if the controller has no agent for Linux on an architecture.
func (r typeRequirements) checkAgent(arch string) error {
	return r.controller.Serves(launch.Platform{OS: "linux", Arch: arch})
}

// defaultArch returns the architecture of the controller's first agent for Linux.
func (r typeRequirements) defaultArch() string {
	for _, binary := range r.controller.Binaries {
		if binary.OS == "linux" {
			return binary.Arch
		}
	}
	return "amd64"
}

// chooseInstanceType returns the type with the given name or, if the name is empty, the cheapest
// type in the zone that meets the requirements.
func (a *account) chooseInstanceType(
	ctx context.Context, zone, name string, needs typeRequirements,
) (instanceType, error) {
	all, err := a.instanceTypes(ctx)
	if err != nil {
		return instanceType{}, err
	}
	catalogue := typeCatalogue{region: a.region, types: all}
	if name != "" {
		return catalogue.chooseNamed(name, needs)
	}

	offered, err := a.offeredTypes(ctx, zone)
	if err != nil {
		return instanceType{}, err
	}
	return catalogue.chooseCheapest(zone, offered, needs)
}

// A typeCatalogue has the instance types of a region, in order of preference.
type typeCatalogue struct {
	region string
	types  []instanceType
}

// chooseNamed returns a type that the constraint instance-type lists. If that type cannot be used
// but another on the list can, the error is of the kind Capacity, so that Croft tries the next.
func (c typeCatalogue) chooseNamed(name string, needs typeRequirements) (instanceType, error) {
	chosen, err := c.findUsable(name, needs)
	if err == nil {
		return chosen, nil
	}
	for _, alternative := range needs.constraints.InstanceTypes {
		if _, alternativeErr := c.findUsable(alternative, needs); alternativeErr == nil {
			return instanceType{}, refusalf(environs.Capacity, "%v", err)
		}
	}
	return instanceType{}, refusalf(environs.Permanent, "%v", err)
}

// findUsable returns the type with a name, or says why that type cannot be used.
func (c typeCatalogue) findUsable(name string, needs typeRequirements) (instanceType, error) {
	index := slices.IndexFunc(c.types, func(t instanceType) bool { return t.name == name })
	if index < 0 {
		return instanceType{}, errors.Errorf("region %s has no instance type %s", c.region, name)
	}
	found := c.types[index]

	wanted := needs.constraints
	if !found.meets(wanted) {
		relevant := constraints.Value{Arch: wanted.Arch, Cores: wanted.Cores, Mem: wanted.Mem}
		// If no constraint is set, the type can have failed only for an unsupported architecture.
		unmet := cmp.Or(relevant.String(), "arch=amd64")
		return instanceType{}, errors.Errorf("instance type %s does not meet %s", name, unmet)
	}
	if needs.spot && !found.hasSpot {
		return instanceType{}, errors.Errorf("instance type %s has no spot instances", name)
	}
	if err := needs.checkAgent(found.arch); err != nil {
		return instanceType{}, err
	}
	return found, nil
}

// chooseCheapest returns the most preferred ordinary type that a zone offers and that meets the
// requirements. If only other zones have such a type, the error is of the kind Capacity.
func (c typeCatalogue) chooseCheapest(
	zone string, offered map[string]bool, needs typeRequirements,
) (instanceType, error) {
	wanted := needs.constraints
	wanted.Arch = cmp.Or(wanted.Arch, needs.defaultArch())

	existsInRegion := false
	for _, candidate := range c.types {
		spotFits := candidate.hasSpot || !needs.spot
		if !candidate.ordinary || !candidate.meets(wanted) || !spotFits {
			continue
		}
		existsInRegion = true
		if !offered[candidate.name] {
			continue
		}
		if err := needs.checkAgent(candidate.arch); err != nil {
			return instanceType{}, refusalf(environs.Permanent, "%v", err)
		}
		return candidate, nil
	}

	const message = "%s has no ordinary instance type that meets %s; name one with instance-type="
	if existsInRegion {
		return instanceType{}, refusalf(environs.Capacity, message, "zone "+zone, wanted)
	}
	return instanceType{}, refusalf(environs.Permanent, message, "region "+c.region, wanted)
}
