package simcloud

import (
	"context"
	"maps"
	"slices"

	"github.com/croftworks/croft/core/instance"
)

// Volumes returns the volumes that exist, in the order of their ids.
func (c *Cloud) Volumes() []instance.VolumeID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.volumes))
}

// DestroyVolume implements environs.VolumeKeeper. Unlike a real cloud, it also destroys a volume that an
// instance has, so that a test sees if Croft asks for that.
func (b *broker) DestroyVolume(ctx context.Context, id instance.VolumeID) error {
	return b.perform(ctx, Call{Verb: DestroyVolume}, 0, func() {
		b.cloud.mu.Lock()
		defer b.cloud.mu.Unlock()
		delete(b.cloud.volumes, id)
	})
}
