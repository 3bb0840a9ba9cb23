// Package fleetcodec turns a fleet into the message that Apply takes, and its pools back. It is
// not offered to other programs.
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

// Encode returns a fleet as Apply takes it.
func Encode(f fleet.Fleet) *croftv1.Fleet {
	out := &croftv1.Fleet{Model: f.Model, Cloud: wire.EncodeCloud(f.Cloud), Config: wire.EncodeValues(f.Config)}
	for _, pool := range f.Pools {
		spec := &croftv1.PoolSpec{
			Name: pool.Name, Constraints: pool.Constraints.String(), Base: pool.Base, Settings: pool.Settings,
			Recipe: wire.EncodeRecipe(pool.Recipe), Terms: work.TermOptions.Encode(pool.RunPolicy), Upkeep: inventory.ReplacementOptions.Encode(pool.ReplacementPolicy),
		}
		if pool.Counted {
			spec.Count = new(int32(pool.Count))
		}
		for _, c := range pool.Containers {
			spec.Containers = append(spec.Containers, &croftv1.ContainerSpec{
				Count: int32(c.Count), Type: string(c.Type), Constraints: c.Constraints.String(), Base: c.Base, Settings: c.Settings,
				Recipe: wire.EncodeRecipe(c.Recipe), Terms: work.TermOptions.Encode(c.RunPolicy),
			})
		}
		out.Pools = append(out.Pools, spec)
	}
	return out
}

// DecodePool checks one pool of a fleet.
func DecodePool(in *croftv1.PoolSpec) (pool fleet.Pool, err error) {
	pool.Name, pool.Count, pool.Counted = in.GetName(), int(in.GetCount()), in.Count != nil
	if pool.Kind, err = decodeKind(in); err == nil {
		pool.ReplacementPolicy, err = inventory.ReplacementOptions.Parse(in.GetUpkeep())
	}
	if err == nil {
		pool.Containers, err = wire.TryEach(in.GetContainers(), func(c *croftv1.ContainerSpec) (inventory.Containers, error) {
			kind, err := decodeKind(c)
			return inventory.Containers{Count: int(c.GetCount()), Type: machine.ContainerType(c.GetType()), Kind: kind}, err
		})
	}
	if err != nil {
		return pool, errors.Annotatef(err, "pool %q", pool.Name)
	}
	err = pool.Normalize()
	return pool, err
}

type kindSpec interface {
	wire.Spec
	GetRecipe() *croftv1.Recipe
	GetTerms() map[string]string
}

func decodeKind(in kindSpec) (kind inventory.Kind, err error) {
	kind.Recipe = wire.DecodeRecipe(in.GetRecipe())
	if kind.Spec, err = wire.DecodeSpec(in); err == nil {
		kind.RunPolicy, err = work.TermOptions.Parse(in.GetTerms())
	}
	return kind, err
}
