package oci

import (
	"os"
	"slices"
	"strconv"
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
)

// A privilege says what this process may do on its host. It decides which of the host's user and
// group ids a container gets.
type privilege int

const (
	// realRoot is root of the host. Its containers get a range of ids that no user of the host has,
	// since a container whose root is the host's root could write to the host's /proc/sys.
	realRoot privilege = iota

	// namespacedRoot is root of a user namespace that has a full range of ids, as inside a machine
	// that real root has started. Its containers get the same ids.
	namespacedRoot

	// rootless has only its own id, which is root in its containers.
	rootless
)

const (
	// firstHostID is the host's id for root in the containers of real root. It begins the last
	// block of the range that systemd sets aside for containers, far from what /etc/subuid usually
	// has.
	firstHostID = 0x6FFF0000

	// idsPerContainer is how many ids a container has, unless it is rootless.
	idsPerContainer = 1 << 16

	nobodyID = 65534
)

func currentPrivilege() privilege {
	// A system without the file has no user namespaces, and is taken as rootless.
	uidMap, _ := os.ReadFile("/proc/self/uid_map")
	return privilegeOf(os.Geteuid(), string(uidMap))
}

// privilegeOf returns the privilege of a process, given its effective user id and its uid_map.
// Each line of that map is one range: "FIRST-ID-INSIDE FIRST-ID-OUTSIDE COUNT".
func privilegeOf(uid int, uidMap string) privilege {
	fields := strings.Fields(uidMap)
	hasOneRange := len(fields) == 3
	if uid != 0 || !hasOneRange {
		return rootless
	}
	if isWholeHost := slices.Equal(fields, []string{"0", "0", "4294967295"}); isWholeHost {
		return realRoot
	}
	if count, err := strconv.ParseUint(fields[2], 10, 32); err == nil && count >= minNamespaceIDs {
		return namespacedRoot
	}
	return rootless
}

// minNamespaceIDs is how many ids a user namespace must have for its root to be namespacedRoot.
const minNamespaceIDs = 10_000

// idMapping maps a container's user or group ids to the host's. ownID is this process's own
// user or group id.
func (p privilege) idMapping(ownID int) []specs.LinuxIDMapping {
	switch p {
	case realRoot:
		return []specs.LinuxIDMapping{{ContainerID: 0, HostID: firstHostID, Size: idsPerContainer}}
	case namespacedRoot:
		return []specs.LinuxIDMapping{{ContainerID: 0, HostID: 0, Size: idsPerContainer}}
	default:
		return []specs.LinuxIDMapping{{ContainerID: 0, HostID: uint32(ownID), Size: 1}}
	}
}

// hostID returns the host's id for an id in a container that is not rootless. An id that the
// container does not have counts as nobody.
func (p privilege) hostID(containerID int) int {
	if containerID < 0 || containerID >= idsPerContainer {
		containerID = nobodyID
	}
	if p == realRoot {
		return firstHostID + containerID
	}
	return containerID
}

// chownToContainerIDs sets a file's owner so that containers see it as owned by uid and gid. In a
// rootless container, every file is root's.
func (p privilege) chownToContainerIDs(path string, uid, gid int) error {
	if p == rootless {
		return nil
	}
	return os.Lchown(path, p.hostID(uid), p.hostID(gid))
}

// chownToContainerRoot makes a file that this process has created belong to root in its containers.
// Only under real root is that another user than this process's.
func (p privilege) chownToContainerRoot(path string) error {
	if p != realRoot {
		return nil
	}
	return os.Lchown(path, firstHostID, firstHostID)
}
