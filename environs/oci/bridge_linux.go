package oci

import (
	"os"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// hasNetAdminCapability reports whether this process has CAP_NET_ADMIN. Root in an oci machine has
// that only if the machine has a network of its own.
func hasNetAdminCapability() bool {
	// Version 3 of the call fills two sets of 32 bits. CAP_NET_ADMIN is in the first.
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return false
	}
	return sets[0].Effective&(1<<unix.CAP_NET_ADMIN) != 0
}

// mountNamespace creates the file mountPoint, and mounts a namespace from /proc on it. The
// namespace then lives on without any process.
func mountNamespace(namespace, mountPoint string) error {
	if err := os.WriteFile(mountPoint, nil, 0o600); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(unix.Mount(namespace, mountPoint, "", unix.MS_BIND, ""))
}

// isMountedNamespace reports whether a namespace is still mounted on a file.
func isMountedNamespace(mountPoint string) bool {
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(mountPoint, &fileSystem); err != nil {
		return false
	}
	return fileSystem.Type == unix.NSFS_MAGIC
}

// unmountNamespace undoes mountNamespace.
func unmountNamespace(mountPoint string) error {
	// After a reboot nothing is mounted. If something stays mounted, the removal fails.
	_ = unix.Unmount(mountPoint, unix.MNT_DETACH)
	return errors.Trace(os.Remove(mountPoint))
}

// removeBridge removes a bridge interface. It is no error if the bridge does not exist.
func removeBridge(name string) error {
	// Any socket will do for the ioctls that configure interfaces.
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = unix.Close(socket) }()

	err = takeDownAndDelete(socket, name)
	if errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENXIO) {
		return nil
	}
	return errors.Annotatef(err, "cannot remove the bridge %s", name)
}

func takeDownAndDelete(socket int, bridge string) error {
	request, err := unix.NewIfreq(bridge)
	if err != nil {
		return err
	}
	// The request has no flags, so setting its flags takes the bridge down.
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return err
	}
	// This ioctl takes only a name, which is what the request begins with.
	return unix.IoctlIfreq(socket, unix.SIOCBRDELBR, request)
}
