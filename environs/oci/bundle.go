package oci

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/environs/internal/local"
)

// A bundle is what runc starts a container from: a root directory, and the file config.json.

var (
	// baseCapabilities are those of every container. They hold only in the container's own user
	// namespace. SYS_ADMIN, SYS_CHROOT and SETFCAP let the container run containers itself.
	baseCapabilities = []string{
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_SETGID", "CAP_SETUID",
		"CAP_SETPCAP", "CAP_SETFCAP", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE",
	}

	// networkCapabilities are added for a container that has a network of its own.
	networkCapabilities = []string{"CAP_NET_ADMIN", "CAP_NET_BIND_SERVICE", "CAP_NET_RAW"}
)

// writeBundle makes the container's root directory, and writes the config that runs command in it.
func (r *runcRuntime) writeBundle(ctx context.Context, inst local.Instance, group cgroup, command []string) error {
	runcMounts, err := r.runcMounts(ctx, inst)
	if err != nil {
		return err
	}
	systemDirsToMount, err := r.makeRoot(inst)
	if err != nil {
		return err
	}
	if err := r.checkHiddenFromContainers(inst, systemDirsToMount); err != nil {
		return err
	}
	mounts, err := r.mounts(inst, systemDirsToMount, runcMounts)
	if err != nil {
		return err
	}
	env, err := containerEnvironment(inst)
	if err != nil {
		return err
	}
	// runc refuses a root with a link in its path, as under a home that was moved to another disk.
	root, err := filepath.EvalSymlinks(r.rootDir(inst))
	if err != nil {
		return errors.Trace(err)
	}

	containerNetwork := r.networkOf(inst)
	config, err := json.Marshal(specs.Spec{
		Version:  "1.0.2",
		Hostname: inst.Name,
		Root:     &specs.Root{Path: root, Readonly: inst.Base == local.HostBase},
		Mounts:   mounts,
		Process: &specs.Process{
			Args:            firstCommand(inst, command),
			Cwd:             "/",
			Env:             env,
			NoNewPrivileges: true,
			Capabilities:    capabilitiesFor(containerNetwork),
		},
		// No path of /proc is masked, since the kernel would then refuse a /proc to the container's
		// own containers. The user namespace protects /proc instead.
		Linux: &specs.Linux{
			Namespaces:  namespacesFor(containerNetwork),
			UIDMappings: r.privilege.idMapping(os.Geteuid()),
			GIDMappings: r.privilege.idMapping(os.Getegid()),
			CgroupsPath: group.path,
			Resources:   group.limitsFor(inst.Constraints),
		},
	})
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.WriteFile(filepath.Join(inst.Dir, "config.json"), config, 0o600))
}

func capabilitiesFor(containerNetwork network) *specs.LinuxCapabilities {
	granted := baseCapabilities
	if containerNetwork.isBridge() {
		granted = slices.Concat(baseCapabilities, networkCapabilities)
	}
	return &specs.LinuxCapabilities{Bounding: granted, Effective: granted, Permitted: granted}
}

func namespacesFor(containerNetwork network) []specs.LinuxNamespace {
	namespaces := []specs.LinuxNamespace{
		{Type: specs.UserNamespace},
		{Type: specs.PIDNamespace},
		{Type: specs.MountNamespace},
		{Type: specs.IPCNamespace},
		{Type: specs.UTSNamespace},
		{Type: specs.CgroupNamespace},
	}
	if containerNetwork.isBridge() {
		namespaces = append(namespaces, specs.LinuxNamespace{Type: specs.NetworkNamespace})
	}
	return namespaces
}
