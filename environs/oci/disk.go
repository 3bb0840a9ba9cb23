package oci

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/system"
)

// A container with the constraint root-disk keeps all that it writes on a disk of its own: a sparse
// file with a file system in it. The host mounts that only while it prepares or boots the container,
// which then holds the mount by itself. The loop device is freed when the container ends.

// minDiskSize is what an agent needs for its logs, and for the program of an upgrade.
const minDiskSize = 96 * constraints.MiB

// diskBytes returns how much a container with the constraint root-disk may write.
func diskBytes(wanted constraints.Value) int64 { return max(wanted.RootDisk, minDiskSize).Bytes() }

func diskFile(inst local.Instance) string       { return filepath.Join(inst.Dir, "disk.img") }
func diskMountPoint(inst local.Instance) string { return filepath.Join(inst.Dir, "disk") }
func hasDisk(inst local.Instance) bool          { return pathExists(diskFile(inst)) }

// dataDir has the directories that the container can write.
func dataDir(inst local.Instance) string {
	if hasDisk(inst) {
		return diskMountPoint(inst)
	}
	return inst.Dir
}

// canMakeDisks reports whether this process has all that makeDisk needs.
func canMakeDisks(p privilege) bool {
	_, err := system.FindProgram("mkfs.ext4")
	return err == nil && p == realRoot && isWritable("/dev/loop-control")
}

// makeDisk gives an instance an empty disk, of the size in its constraints.
func makeDisk(ctx context.Context, inst local.Instance) error {
	if err := os.Mkdir(diskMountPoint(inst), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(diskFile(inst), nil, 0o600); err != nil {
		return errors.Trace(err)
	}
	// The file system's own tables take about a tenth.
	size := diskBytes(inst.Constraints)
	if err := os.Truncate(diskFile(inst), size+size/10); err != nil {
		return errors.Trace(err)
	}
	// A new file reads as zeros, so the tables and the journal need not be cleared.
	return system.Run(ctx, "mkfs.ext4",
		"-q", "-F", "-m", "0", "-b", "4096", "-E", "lazy_itable_init=1,lazy_journal_init=1,nodiscard", diskFile(inst))
}

// mountDisk mounts an instance's disk on the host, if it has one. If the disk is still in use from an
// earlier mount, the program mount takes the same loop device again, so no file system is open twice.
func mountDisk(ctx context.Context, inst local.Instance) error {
	if !hasDisk(inst) {
		return nil
	}
	// With discard, a file that the container deletes frees its room on the host too.
	options := "loop,nodev,discard,noinit_itable"
	err := system.Run(ctx, "mount", "-t", "ext4", "-o", options, diskFile(inst), diskMountPoint(inst))
	return errors.Annotate(err, "cannot mount the machine's disk")
}
