package oci

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/pivot"
	"github.com/croftworks/croft/internal/remove"
)

// A volume is a directory beside those of the instances. Its files have the ids of the shared block, as
// images do, and a container that has its own ids sees them through an id-mapped mount.

const volumesDirName = "volumes"

func volumeDir(instancesDir string, id instance.VolumeID) string {
	return filepath.Join(instancesDir, volumesDirName, string(id))
}

func storedVolumeDir(inst local.Instance, volume local.Volume) string {
	return volumeDir(filepath.Dir(inst.Dir), volume.ID)
}

// mappedVolumeDir is where the host mounts a volume for a container that has its own ids.
func mappedVolumeDir(inst local.Instance, volume local.Volume) string {
	return filepath.Join(inst.Dir, string(volume.ID))
}

// makeVolumes makes those of an instance's volumes that do not exist yet.
func (r *runcRuntime) makeVolumes(inst local.Instance) error {
	for _, volume := range inst.Volumes {
		if !volume.ID.Valid() {
			return errors.Errorf("%q is not the id of a volume", volume.ID)
		}
		dir := storedVolumeDir(inst, volume)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return errors.Trace(err)
		}
		// The pool's user is not known here. On the host, the directory above keeps others out.
		if err := os.Chmod(dir, 0o777); err != nil {
			return errors.Trace(err)
		}
		if err := r.privilege.sharedIDs().chownToContainerRoot(dir); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

func mountMappedVolumes(inst local.Instance, ids idRange) error {
	for _, volume := range inst.Volumes {
		if err := os.MkdirAll(mappedVolumeDir(inst, volume), 0o700); err != nil {
			return errors.Trace(err)
		}
		err := mountWithShiftedIDs(storedVolumeDir(inst, volume), mappedVolumeDir(inst, volume), ids.first, readWrite)
		if err != nil {
			return errors.Annotatef(err, "cannot mount the volume %s under the machine's ids", volume.Path)
		}
	}
	return nil
}

// canMapVolumes reports whether a container could have its volumes under its own ids.
func canMapVolumes(inst local.Instance) bool {
	err := mountMappedVolumes(inst, idRange{privilege: realRoot, first: lowestFirstID})
	_ = unmountFromHost(inst) // If this fails, the mounts stay until the container is halted.
	return err == nil
}

func volumeMounts(inst local.Instance) []specs.Mount {
	var mounts []specs.Mount
	for _, volume := range inst.Volumes {
		source := storedVolumeDir(inst, volume)
		if hasOwnIDs(inst) {
			source = mappedVolumeDir(inst, volume)
		}
		destination := volume.Path
		if inst.Base != local.HostBase {
			destination = pivot.NewRoot + volume.Path
		}
		mounts = append(mounts, bindWritable(source, destination))
	}
	return mounts
}

// DestroyVolume implements environs.VolumeKeeper.
func (e *environ) DestroyVolume(_ context.Context, id instance.VolumeID) error {
	if !id.Valid() {
		return nil
	}
	records, err := e.Records()
	if err != nil {
		return err
	}
	for _, inst := range records {
		if slices.ContainsFunc(inst.Volumes, func(volume local.Volume) bool { return volume.ID == id }) {
			return errors.Errorf("instance %s still has it; see: croft harvest", inst.ID)
		}
	}
	return remove.All(volumeDir(e.dir, id))
}
