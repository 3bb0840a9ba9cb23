package oci

import (
	"os"
	"slices"
	"strconv"
	"strings"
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

	// rootless is any other user, whose own id is root in its containers.
	rootless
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
	if uid != 0 {
		return rootless
	}
	if isWholeHost := slices.Equal(fields, []string{"0", "0", "4294967295"}); isWholeHost {
		return realRoot
	}

	// A container's ids other than root must all be in one range.
	for idRange := range slices.Chunk(fields, 3) {
		first, _ := strconv.Atoi(idRange[0])
		count, _ := strconv.Atoi(idRange[len(idRange)-1])
		if first <= 1 && first+count >= idsPerContainer {
			return namespacedRoot
		}
	}
	return rootless
}
