package oci

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/oci/internal/image"
)

// A container cannot mount its disk, nor its image and its volumes under its own ids. So the host mounts those in the
// instance's directory, for as long as runc needs to copy them. Halt removes what a crash has left.

// A mountAccess says whether a mount can be written to.
type mountAccess bool

const (
	readOnly  mountAccess = false
	readWrite mountAccess = true
)

// mappedImageDir is where the host mounts the image of a container that has its own ids.
func mappedImageDir(inst local.Instance) string { return filepath.Join(inst.Dir, "mapped-image") }

// imageFilesDir returns the directory that has a container's image, owned by the container's ids.
func imageFilesDir(inst local.Instance) string {
	if hasOwnIDs(inst) {
		return mappedImageDir(inst)
	}
	return image.FilesDir(imageLink(inst))
}

// mountOnHost makes the mounts that runc needs. The caller must call unmountFromHost, also if it fails.
func mountOnHost(ctx context.Context, inst local.Instance, ids idRange) error {
	if err := mountDisk(ctx, inst); err != nil {
		return err
	}
	if !hasOwnIDs(inst) {
		return nil
	}
	if err := mountMappedVolumes(inst, ids); err != nil {
		return err
	}
	if inst.Base == local.HostBase {
		return nil
	}
	return errors.Annotate(mountMappedImage(inst, ids), "cannot mount the image under the machine's ids")
}

func mountMappedImage(inst local.Instance, ids idRange) error {
	if err := os.MkdirAll(mappedImageDir(inst), 0o700); err != nil {
		return errors.Trace(err)
	}
	return mountWithShiftedIDs(image.FilesDir(imageLink(inst)), mappedImageDir(inst), ids.first, readOnly)
}

func unmountFromHost(inst local.Instance) error {
	mountPoints := []string{diskMountPoint(inst), mappedImageDir(inst)}
	for _, volume := range inst.Volumes {
		mountPoints = append(mountPoints, mappedVolumeDir(inst, volume))
	}
	for _, mountPoint := range mountPoints {
		if !pathExists(mountPoint) {
			continue
		}
		if err := unmountAll(mountPoint); err != nil {
			return errors.Annotatef(err, "cannot unmount %s", mountPoint)
		}
	}
	return nil
}

// tryMappingImage reports whether a container could have its image under its own ids. Until that has
// worked once, it finds out by mounting the instance's image.
func (r *runcRuntime) tryMappingImage(inst local.Instance) (works bool) {
	if r.hasMappedImage.Load() {
		return true
	}
	// An earlier kernel has id-mapped mounts, but lays no overlay on one.
	if !kernelIsAtLeast(5, 19) {
		return false
	}
	err := mountMappedImage(inst, idRange{privilege: realRoot, first: lowestFirstID})
	_ = unmountFromHost(inst) // If this fails, the mount stays until the container is halted.
	r.hasMappedImage.Store(err == nil)
	return err == nil
}
