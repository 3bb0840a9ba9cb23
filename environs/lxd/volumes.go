package lxd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// A volume is a custom volume in the storage pool of its containers' root disks. Each server has one of its
// own, and so has each member of a cluster unless they share that storage.

const customVolume = "custom"

func volumesPath(storagePool string) string {
	return "/1.0/storage-pools/" + url.PathEscape(storagePool) + "/volumes/" + customVolume
}

// addVolumes makes those of a start's volumes that do not exist yet, and adds them to its container's devices.
func (c connection) addVolumes(ctx context.Context, devices map[string]device, params launch.Params, storagePool string) error {
	for i, volume := range params.Volumes {
		_, err := c.findOrCreateOnce(ctx, func() (string, error) {
			return string(volume.ID), c.ensureVolume(storagePool, volume.ID, params)
		})
		if err != nil {
			return errors.Annotatef(err, "cannot make the volume %s", volume.Path)
		}
		devices[fmt.Sprint("croft-volume-", i)] = device{"type": "disk", "pool": storagePool, "source": string(volume.ID), "path": volume.Path}
	}
	return nil
}

func (c connection) ensureVolume(storagePool string, id instance.VolumeID, params launch.Params) error {
	_, _, err := c.inZone(params.Zone).GetStoragePoolVolume(storagePool, customVolume, string(id))
	if !isNotFound(err) {
		return err
	}
	tags, err := json.Marshal(instance.Tags{
		instance.TagController: params.Tags[instance.TagController],
		instance.TagModel:      params.Tags[instance.TagModel],
	})
	if err != nil {
		return errors.Trace(err)
	}
	request := api.StorageVolumesPost{Name: string(id), Type: customVolume}
	request.Description = "A volume of Croft's pool " + params.Pool
	request.Config = map[string]string{tagsKey: string(tags)}
	return c.sendToZoneAndWait(params.Zone, http.MethodPost, volumesPath(storagePool), request)
}

// openVolumesToAll lets every user of a container write in its volumes, which LXD makes for root alone.
func (c connection) openVolumesToAll(ctx context.Context, name string, volumes []launch.Volume) error {
	if len(volumes) == 0 {
		return nil
	}
	command := []string{"chmod", "777"}
	for _, volume := range volumes {
		command = append(command, volume.Path)
	}
	return c.runCommand(ctx, name, command, nil)
}

// DestroyVolume implements environs.VolumeKeeper.
func (e *environ) DestroyVolume(ctx context.Context, id instance.VolumeID) error {
	if !id.Valid() {
		return nil
	}
	for _, s := range e.cloud.Load().servers {
		conn, err := s.connect(ctx)
		if err != nil {
			return err
		}
		if err := conn.destroyVolume(id); err != nil {
			return s.annotate(classify(err))
		}
	}
	return nil
}

func (c connection) destroyVolume(id instance.VolumeID) error {
	storagePools, err := c.GetStoragePoolNames()
	if err != nil {
		return err
	}
	for _, storagePool := range storagePools {
		volumes, err := c.GetStoragePoolVolumes(storagePool)
		if err != nil {
			return err
		}
		for _, volume := range volumes {
			if volume.Type != customVolume || volume.Name != string(id) {
				continue
			}
			err := c.sendToZoneAndWait(volume.Location, http.MethodDelete, volumesPath(storagePool)+"/"+volume.Name, nil)
			if err != nil && !isNotFound(err) {
				return err
			}
		}
	}
	return nil
}
