package oci

import (
	"github.com/juju/errors"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// isMountedNamespace reports whether a namespace is still mounted on a file.
func isMountedNamespace(mountPoint string) bool {
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(mountPoint, &fileSystem); err != nil {
		return false
	}
	return fileSystem.Type == unix.NSFS_MAGIC
}

// removeLink removes a network interface. It is no error if that does not exist.
func removeLink(name string) error {
	link, err := netlink.LinkByName(name)
	if _, isMissing := errors.AsType[netlink.LinkNotFoundError](err); isMissing {
		return nil
	}
	if err != nil {
		return err
	}
	return netlink.LinkDel(link)
}
