package oci

import (
	"context"
	"encoding/json"
	"fmt"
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
	// namespace. SYS_ADMIN, SYS_CHROOT and SETFCAP let the container run containers itself. Those, and
	// programs with capabilities on their files, fail to start unless they can have all that they ask for.
	baseCapabilities = []string{
		"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_IPC_LOCK", "CAP_KILL",
		"CAP_MKNOD", "CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID",
		"CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE", "CAP_SYS_RESOURCE",
	}

	// networkCapabilities are added for a container that has a network of its own.
	networkCapabilities = []string{"CAP_NET_ADMIN"}
)

// writeBundle makes the container's root directory, and writes the config that runs command in it.
func (r *runcRuntime) writeBundle(ctx context.Context, inst local.Instance, ids idRange, options runOptions) error {
	runcMounts, err := r.runcMounts(ctx, inst)
	if err != nil {
		return err
	}
	systemDirsToMount, err := r.makeRoot(inst, ids)
	if err != nil {
		return err
	}
	if err := r.checkHiddenFromContainers(inst, systemDirsToMount); err != nil {
		return err
	}
	mounts, err := r.mounts(inst, ids, systemDirsToMount, runcMounts)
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

	containerNetwork := networkOf(inst)
	if !containerNetwork.isOwn() && networkKind(r.config.Load().Settings["network"]) == hostNetwork {
		env = append(env, hostNetworkVariable+"=1")
	}
	means := enforcementWith(options.cgroup, hasDisk(inst))
	spec := &specs.Spec{
		Version:  "1.0.2",
		Hostname: inst.Name,
		Root:     &specs.Root{Path: root, Readonly: inst.Base == local.HostBase},
		Mounts:   mounts,
		// NoNewPrivileges is not set, so that sudo works. It gains only the container's own root.
		Process: &specs.Process{
			Args:         firstCommand(inst, options.command),
			Cwd:          "/",
			Env:          append(env, means.limitsEnv(inst.Constraints)...),
			Capabilities: capabilitiesFor(containerNetwork),
			Rlimits:      means.rlimits(inst.Constraints),
		},
		Linux: linuxSpec(inst, ids, options, means),
	}
	spec.Linux.Seccomp, err = seccompFilterFor(spec)
	if err != nil {
		return err
	}

	config, err := json.Marshal(spec)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.WriteFile(filepath.Join(inst.Dir, "config.json"), config, 0o600))
}

// linuxSpec returns a container's namespaces and limits. No path of /proc is masked, since the kernel would
// then refuse a /proc to the container's own containers. The user namespace protects /proc instead.
func linuxSpec(inst local.Instance, ids idRange, options runOptions, means enforcement) *specs.Linux {
	containerNetwork := networkOf(inst)
	return &specs.Linux{
		Namespaces:  namespacesFor(containerNetwork),
		UIDMappings: ids.mapping(os.Geteuid(), ids.subordinate.UID),
		GIDMappings: ids.mapping(os.Getegid(), ids.subordinate.GID),
		Sysctl:      sysctlsFor(containerNetwork, ids),
		CgroupsPath: options.cgroup.path,
		Resources:   means.resources(inst.Constraints),
	}
}

func capabilitiesFor(containerNetwork network) *specs.LinuxCapabilities {
	granted := baseCapabilities
	if containerNetwork.isOwn() {
		granted = slices.Concat(baseCapabilities, networkCapabilities)
	}
	return &specs.LinuxCapabilities{Bounding: granted, Effective: granted, Permitted: granted}
}

// sysctlsFor lets every user of a container with a network of its own use ping.
func sysctlsFor(containerNetwork network, ids idRange) map[string]string {
	if !containerNetwork.isOwn() {
		return nil
	}
	return map[string]string{"net.ipv4.ping_group_range": fmt.Sprint("0 ", ids.count()-1)}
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
	if containerNetwork.isOwn() {
		namespaces = append(namespaces, specs.LinuxNamespace{Type: specs.NetworkNamespace})
	}
	return namespaces
}
