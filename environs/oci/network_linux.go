package oci

import (
	"os"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

func mayAdministerNetwork() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_NET_ADMIN) != 0
}

func holdNamespace(namespace, path string) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(unix.Mount(namespace, path, "", unix.MS_BIND, ""))
}

func isNamespace(path string) bool {
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && system.Type == unix.NSFS_MAGIC
}

func releaseNamespace(path string) error {
	_ = unix.Unmount(path, unix.MNT_DETACH) // if it is still mounted, the removal says so
	return errors.Trace(os.Remove(path))
}

func removeBridge(name string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = unix.Close(socket) }()
	// A request begins with the name, and has no flags: so it takes the bridge down.
	request, err := unix.NewIfreq(name)
	for _, step := range []uint{unix.SIOCSIFFLAGS, unix.SIOCBRDELBR} {
		if err == nil {
			err = unix.IoctlIfreq(socket, step, request)
		}
	}
	if errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENXIO) {
		return nil
	}
	return errors.Annotatef(err, "cannot remove the bridge %s", name)
}
