package oci

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs/internal/local"
)

// The mounts that only a container on the base host has, besides the host's systemDirs.
var (
	// writableMountPoints are the container's own. They come from its writableDir.
	writableMountPoints = []string{"/etc", "/root", "/home", "/tmp", "/var"}

	// publicEtcDirs are mounted read-only from the host. Programs need them, and they have no
	// secrets.
	publicEtcDirs = []string{
		"/etc/alternatives", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates",
	}
)

// mounts returns all of a container's mounts, in the order in which runc must make them.
func (r *runcRuntime) mounts(
	inst local.Instance, ids idRange, systemDirsToMount []string, runcMounts []specs.Mount,
) ([]specs.Mount, error) {
	agentBinary, err := r.agentBinary(launch.Here())
	if err != nil {
		return nil, errors.Trace(err)
	}
	common := append(kernelMounts(ids), bindReadOnly(agentBinary, agentPath))
	if !hasDisk(inst) {
		common = append(common, bindReadOnly(writableDir(inst), work.WrittenDir))
	}

	var mounts []specs.Mount
	if inst.Base == local.HostBase {
		mounts = slices.Concat(common, hostBaseMounts(inst, systemDirsToMount))
	} else {
		mounts = slices.Concat(r.overlayMounts(inst), common)
	}

	mounts = append(mounts, volumeMounts(inst)...)

	// These come last, since runc's libraries and the agent's directory may be below other mounts.
	mounts = append(mounts, runcMounts...)
	return append(mounts, bindWritable(agentDir(inst), launch.AgentDir)), nil
}

// kernelMounts returns the file systems that the kernel provides to every container.
func kernelMounts(ids idRange) []specs.Mount {
	terminalOptions := []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"}
	if ids.count() > 1 {
		// Terminals belong to the group tty, if the container has such an id.
		terminalOptions = append(terminalOptions, "gid=5")
	}
	return []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc"},
		tmpfs("tmpfs", "/dev", "nosuid", "mode=755", "size=1m"),
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: terminalOptions},
		tmpfs("shm", "/dev/shm", "nosuid", "nodev", "mode=1777", "size=64m"),
		tmpfs("tmpfs", "/run", "nosuid", "nodev", "mode=755", "size=64m"),
		{Destination: cgroupRoot, Type: "cgroup", Source: "cgroup", Options: []string{"nosuid", "nodev", "noexec"}},
	}
}

// hostBaseMounts gives a container its own writable directories, and the host's programs.
func hostBaseMounts(inst local.Instance, systemDirsToMount []string) []specs.Mount {
	var mounts []specs.Mount
	for _, dir := range writableMountPoints {
		mounts = append(mounts, bindWritable(filepath.Join(writableDir(inst), dir), dir))
	}
	for _, dir := range slices.Concat(systemDirsToMount, publicEtcDirs) {
		if isDir(dir) {
			mounts = append(mounts, bindReadOnly(dir, dir))
		}
	}
	return mounts
}

// checkHiddenFromContainers refuses an instance's directory that is inside one of the mounted
// system directories, where every container could read the secrets of all the others. Under real
// root that does not matter: containers run as another user, whom the directory's mode keeps out.
func (r *runcRuntime) checkHiddenFromContainers(inst local.Instance, mountedSystemDirs []string) error {
	dir, err := filepath.EvalSymlinks(inst.Dir)
	if err != nil {
		return errors.Trace(err)
	}
	if r.privilege == realRoot {
		return nil
	}
	for _, mounted := range mountedSystemDirs {
		if strings.HasPrefix(dir, mounted+"/") {
			return errors.Errorf("%s is under %s, which every machine can read; use a CROFT_HOME elsewhere", dir, mounted)
		}
	}
	return nil
}

func bindReadOnly(source, destination string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"rbind", "ro"}}
}

func bindWritable(source, destination string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"rbind", "rw"}}
}

func tmpfs(source, destination string, options ...string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "tmpfs", Source: source, Options: options}
}
