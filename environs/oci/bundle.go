package oci

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs/internal/local"
)

// capabilities hold only in the container's own user namespace. SYS_ADMIN,
// SYS_CHROOT and SETFCAP are what it needs to run containers itself.
var capabilities = []string{
	"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_SETGID", "CAP_SETUID",
	"CAP_SETPCAP", "CAP_SETFCAP", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE",
}

// writeBundle makes the container's root directory and runc's config for it.
func (r *runtime) writeBundle(ctx context.Context, in local.Instance, group cgroup, args []string) error {
	mounts, err := r.mounts(ctx, in)
	if err != nil {
		return err
	}
	env, err := environment(in)
	if err != nil {
		return err
	}
	// runc refuses a root with a link in its path, as in a home that was moved to another disk.
	root, err := filepath.EvalSymlinks(r.rootPath(in))
	if err != nil {
		return errors.Trace(err)
	}
	granted, namespaces := capabilities, []specs.LinuxNamespace{
		{Type: specs.UserNamespace}, {Type: specs.PIDNamespace}, {Type: specs.MountNamespace},
		{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.CgroupNamespace},
	}
	if r.networkOf(in).bridged() {
		granted = slices.Concat(granted, []string{"CAP_NET_ADMIN", "CAP_NET_BIND_SERVICE", "CAP_NET_RAW"})
		namespaces = append(namespaces, specs.LinuxNamespace{Type: specs.NetworkNamespace})
	}
	data, err := json.Marshal(specs.Spec{
		Version:  "1.0.2",
		Hostname: in.Name,
		Root:     &specs.Root{Path: root, Readonly: in.Base == local.HostBase},
		Mounts:   mounts,
		Process: &specs.Process{
			Args: firstCommand(in, args),
			Cwd:  "/",
			Env:  env,

			NoNewPrivileges: true,
			Capabilities:    &specs.LinuxCapabilities{Bounding: granted, Effective: granted, Permitted: granted},
		},
		// No path of /proc is masked: the kernel would then refuse the container's
		// own containers a /proc. The user namespace is what guards it.
		Linux: &specs.Linux{
			Namespaces:  namespaces,
			UIDMappings: r.user.mapping(os.Geteuid()),
			GIDMappings: r.user.mapping(os.Getegid()),
			CgroupsPath: group.path,
			Resources:   group.resources(in.Constraints),
		},
	})
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.WriteFile(filepath.Join(in.Dir, "config.json"), data, 0o600))
}

func (r *runtime) mounts(ctx context.Context, in local.Instance) ([]specs.Mount, error) {
	agent, err := r.agentBinary(launch.Here())
	if err != nil {
		return nil, errors.Trace(err)
	}
	runc, err := r.runcMounts(ctx, in)
	if err != nil {
		return nil, err
	}
	system, err := r.makeRoot(in)
	if err != nil {
		return nil, err
	}
	if err := r.checkHidden(in, system); err != nil {
		return nil, err
	}

	pts := []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"}
	if r.user != rootless {
		pts = append(pts, "gid=5")
	}
	mounts := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc"},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755", "size=1m"}},
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: pts},
		{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"nosuid", "nodev", "mode=1777", "size=64m"}},
		{Destination: "/run", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "nodev", "mode=755", "size=64m"}},
		{Destination: cgroupRoot, Type: "cgroup", Source: "cgroup", Options: []string{"nosuid", "nodev", "noexec"}},
		bind(agent, agentPath, "ro"),
	}
	own := bind(agentDirPath(in), launch.AgentDir, "rw")
	if in.Base != local.HostBase {
		return slices.Concat(r.layerMounts(in), mounts, runc, []specs.Mount{own}), nil
	}
	for _, dir := range privateDirs {
		mounts = append(mounts, bind(privatePath(in, dir), dir, "rw"))
	}
	for _, dir := range slices.Concat(system, publicEtc) {
		if isDir(dir) {
			mounts = append(mounts, bind(dir, dir, "ro"))
		}
	}
	// runc comes after the private directories, since its libraries may be below one of them.
	return slices.Concat(mounts, runc, []specs.Mount{own}), nil
}

// checkHidden refuses a directory of instances that the containers could read.
// Under real root its mode keeps them out, wherever it is.
func (r *runtime) checkHidden(in local.Instance, system []string) error {
	dir, err := filepath.EvalSymlinks(in.Dir)
	for _, shared := range system {
		if err == nil && r.user != realRoot && strings.HasPrefix(dir, shared+"/") {
			return errors.Errorf("%s is under %s, which every machine can read; use a CROFT_HOME elsewhere", dir, shared)
		}
	}
	return errors.Trace(err)
}

func bind(source, destination, access string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"rbind", access}}
}
