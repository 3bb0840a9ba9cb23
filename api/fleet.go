package api

import (
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/work"
)

// EncodeFleet returns a fleet as Apply takes it.
func EncodeFleet(f fleet.Fleet) *croftv1.Fleet {
	out := &croftv1.Fleet{Model: f.Model, Cloud: wire.EncodeCloud(f.Cloud), Config: wire.EncodeValues(f.Config)}
	for _, pool := range f.Pools {
		spec := &croftv1.PoolSpec{
			Name: pool.Name, Constraints: pool.Constraints.String(), Base: pool.Base, Settings: pool.Settings,
			Recipe: wire.EncodeRecipe(pool.Recipe), Terms: work.TermOptions.Encode(pool.Terms), Upkeep: model.UpkeepOptions.Encode(pool.Upkeep),
		}
		if pool.Counted {
			spec.Count = new(int32(pool.Count))
		}
		for _, c := range pool.Containers {
			spec.Containers = append(spec.Containers, &croftv1.ContainerSpec{
				Count: int32(c.Count), Type: string(c.Type), Constraints: c.Constraints.String(), Base: c.Base, Settings: c.Settings,
				Recipe: wire.EncodeRecipe(c.Recipe), Terms: work.TermOptions.Encode(c.Terms),
			})
		}
		out.Pools = append(out.Pools, spec)
	}
	return out
}
