package provisioner

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// destroyUnwantedVolumes destroys the volumes that the settings name. Each sweep calls it, so one that fails
// is tried again.
func (t *task) destroyUnwantedVolumes() {
	keeper, keepsVolumes := t.environ.(environs.VolumeKeeper)
	if !keepsVolumes {
		return
	}
	for _, id := range t.settings.UnwantedVolumes {
		if t.volumesBeingDestroyed[id] {
			continue
		}
		t.volumesBeingDestroyed[id] = true
		callCloud(t, cloudCall[struct{}]{
			operation: opDestroy,
			do:        func(ctx context.Context) (struct{}, error) { return struct{}{}, keeper.DestroyVolume(ctx, id) },
			then:      func(_ struct{}, failed *failure) { t.volumeDestroyEnded(id, failed) },
		})
	}
}

func (t *task) volumeDestroyEnded(id instance.VolumeID, failed *failure) {
	delete(t.volumesBeingDestroyed, id)
	report := provision.VolumeDestroyed{Volume: id}
	if failed != nil {
		report.Error = failed.cause
	} else {
		t.logger.Infof("destroyed volume %s", id)
	}
	t.commit(report, nil)
}
