package fleet

import (
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

// volumeKeys are the keys of one entry of a pool's "volumes".
var volumeKeys = keysOfOptions(option.Table[inventory.Volume]{{
	Name:  "scope",
	Doc:   "pool, for one directory that all the pool's machines share, or claim, for one of each claim's own.",
	Field: func(volume *inventory.Volume) option.Value { return &volume.Scope },
}})

func (b *poolBuilder) readVolumes(value *node) error {
	if value.shape != mapShape {
		return value.errorf("volumes must be a map, as in {/cache: {scope: pool}}, not %s", value.shape)
	}
	for _, p := range value.pairs {
		volume := inventory.Volume{Path: p.key.scalar}
		if err := inventory.CheckVolumePath(volume.Path); err != nil {
			return p.key.locate(err)
		}
		if p.value.shape == mapShape {
			if err := readKeys(p.value, "the volume "+volume.Path, volumeKeys, &volume); err != nil {
				return err
			}
		}
		if volume.Scope == "" {
			return p.key.errorf("the volume %s needs a scope, as in %[1]s: {scope: pool}", volume.Path)
		}
		b.pool.Volumes = append(b.pool.Volumes, volume)
	}
	return nil
}
