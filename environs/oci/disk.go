package oci

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/internal/local"
)

// A container with the constraint root-disk keeps all that it writes on a disk of its own: a sparse
// file with a file system in it. The host mounts that only while it prepares or boots the container,
// which then holds the mount by itself. The loop device is freed when the container ends.

// minDiskSize is what an agent needs for its logs, and for the program of an upgrade.
const minDiskSize = 96 * constraints.MiB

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
	_, err := findSystemProgram("mkfs.ext4")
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
	size := max(inst.Constraints.RootDisk, minDiskSize).Bytes()
	if err := os.Truncate(diskFile(inst), size+size/10); err != nil {
		return errors.Trace(err)
	}
	// A new file reads as zeros, so the tables and the journal need not be cleared.
	return runSystemProgram(ctx, "mkfs.ext4",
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
	return runSystemProgram(ctx, "mount", "-t", "ext4", "-o", options, diskFile(inst), diskMountPoint(inst))
}

// findSystemProgram returns the absolute path of a program that may be in sbin, which is not on the
// PATH of most users.
func findSystemProgram(name string) (string, error) {
	for _, candidate := range []string{name, "/usr/local/sbin/" + name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.Errorf("%s is not installed", name)
}

func runSystemProgram(ctx context.Context, name string, args ...string) error {
	path, err := findSystemProgram(name)
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, path, args...).CombinedOutput(); err != nil {
		return errors.Errorf("%s failed (%v): %s", name, err, text.Line(string(output)))
	}
	return nil
}
