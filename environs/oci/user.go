package oci

import (
	"os"
	"slices"
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
)

// A user is the kind of privilege with which containers are started.
type user int

const (
	// realRoot is root of the host. Its containers get ids that nobody has, since
	// a container whose root is the host's could write the host's /proc/sys.
	realRoot user = iota

	// namespacedRoot is root of a user namespace with many ids, as in a machine
	// that real root started.
	namespacedRoot

	// rootless has one id, which is root in its containers.
	rootless
)

const (
	// idBase is the last block of the range that systemd sets aside for
	// containers, far from what /etc/subuid usually hands out.
	idBase  = 0x6FFF0000
	idCount = 1 << 16
)

func currentUser() user {
	idMap, _ := os.ReadFile("/proc/self/uid_map")
	fields := strings.Fields(string(idMap))
	switch {
	case os.Geteuid() != 0:
		return rootless
	case slices.Equal(fields, []string{"0", "0", "4294967295"}):
		return realRoot
	case len(fields) == 3 && len(fields[2]) >= len("65536"):
		return namespacedRoot
	}
	return rootless
}

// mapping maps a container's ids, given the caller's own user or group id.
func (u user) mapping(own int) []specs.LinuxIDMapping {
	switch u {
	case realRoot:
		return []specs.LinuxIDMapping{{HostID: idBase, Size: idCount}}
	case namespacedRoot:
		return []specs.LinuxIDMapping{{Size: idCount}}
	default:
		return []specs.LinuxIDMapping{{HostID: uint32(own), Size: 1}}
	}
}

// own gives a file of an image its owner, as far as the containers have ids.
func (u user) own(path string, uid, gid int) error {
	const nobody = 65534
	if u == rootless {
		return nil
	}
	onHost := func(id int) int {
		if id < 0 || id >= idCount {
			id = nobody
		}
		return int(u.mapping(0)[0].HostID) + id
	}
	return os.Lchown(path, onHost(uid), onHost(gid))
}

// give makes a file that of the container's root.
func (u user) give(path string) error {
	if u != realRoot {
		return nil
	}
	return os.Lchown(path, idBase, idBase)
}
