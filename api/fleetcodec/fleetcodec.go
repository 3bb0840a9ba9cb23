// Package fleetcodec converts a fleet to the message that Apply takes, and that message's pools and stacks
// back. It stands outside api/internal because commands use Encode. It is not offered to other
// programs.
package fleetcodec

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Encode returns a fleet as Apply takes it, without the archives of its stacks.
func Encode(f fleet.Fleet) *croftv1.Fleet {
	return &croftv1.Fleet{
		Model:  f.Model,
		Cloud:  wire.EncodeCloud(f.Cloud),
		Config: wire.EncodeConfig(f.Config),
		Stacks: wire.Each(f.Stacks, encodeStack),
		Pools:  wire.Each(f.Pools, encodePool),
	}
}

func encodePool(pool fleet.Pool) *croftv1.PoolSpec {
	spec := &croftv1.PoolSpec{
		Name:        pool.Name,
		Constraints: pool.Constraints.String(),
		Base:        pool.Base,
		Settings:    pool.Settings,
		Recipe:      wire.EncodeRecipe(pool.Recipe),
		Terms:       work.RunPolicyOptions.Encode(pool.RunPolicy),
		Upkeep:      pool.EncodeUpkeep(),
		Containers:  wire.Each(pool.Containers, encodeContainers),
	}
	// A fleet file that gives no count is told from one that gives 0.
	if pool.Counted {
		spec.Count = new(int32(pool.Count))
	}
	return spec
}

func encodeContainers(containers inventory.Containers) *croftv1.ContainerSpec {
	return &croftv1.ContainerSpec{
		Count:       int32(containers.Count),
		Type:        string(containers.Type),
		Constraints: containers.Constraints.String(),
		Base:        containers.Base,
		Settings:    containers.Settings,
		Recipe:      wire.EncodeRecipe(containers.Recipe),
		Terms:       work.RunPolicyOptions.Encode(containers.RunPolicy),
	}
}

// DecodePool converts one pool of a fleet, checks it, and puts it into its normal form.
func DecodePool(spec *croftv1.PoolSpec) (fleet.Pool, error) {
	pool, err := decodePool(spec)
	if err != nil {
		return fleet.Pool{}, errors.Annotatef(err, "pool %q", spec.GetName())
	}
	// The errors of Normalize name the pool themselves.
	if err := pool.Normalize(); err != nil {
		return fleet.Pool{}, err
	}
	return pool, nil
}

func decodePool(spec *croftv1.PoolSpec) (fleet.Pool, error) {
	kind, err := decodeKind(spec)
	if err != nil {
		return fleet.Pool{}, err
	}
	containers, err := wire.TryEach(spec.GetContainers(), decodeContainers)
	if err != nil {
		return fleet.Pool{}, err
	}

	var pool fleet.Pool
	pool.Name = spec.GetName()
	pool.Count = int(spec.GetCount())
	pool.Counted = spec.Count != nil
	pool.Kind = kind
	pool.Containers = containers
	if err := pool.ParseUpkeep(spec.GetUpkeep()); err != nil {
		return fleet.Pool{}, err
	}
	return pool, nil
}

func decodeContainers(spec *croftv1.ContainerSpec) (inventory.Containers, error) {
	kind, err := decodeKind(spec)
	if err != nil {
		return inventory.Containers{}, err
	}
	return inventory.Containers{
		Count: int(spec.GetCount()),
		Type:  machine.ContainerType(spec.GetType()),
		Kind:  kind,
	}, nil
}

// A kindMessage has the fields that a PoolSpec and a ContainerSpec share: what a machine is, and
// what it runs.
type kindMessage interface {
	wire.SpecMessage
	GetRecipe() *croftv1.Recipe
	GetTerms() map[string]string
}

func decodeKind(message kindMessage) (inventory.Kind, error) {
	spec, err := wire.DecodeSpec(message)
	if err != nil {
		return inventory.Kind{}, err
	}
	runPolicy, err := work.RunPolicyOptions.Parse(message.GetTerms())
	if err != nil {
		return inventory.Kind{}, err
	}

	var kind inventory.Kind
	kind.Spec = spec
	kind.Recipe = wire.DecodeRecipe(message.GetRecipe())
	kind.RunPolicy = runPolicy
	return kind, nil
}
