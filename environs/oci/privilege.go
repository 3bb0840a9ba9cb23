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

	// rootless has only its own id, which is root in its containers.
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
