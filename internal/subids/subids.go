// Package subids uses the subordinate user and group ids that /etc/subuid and /etc/subgid give to a
// user who is not root. It is not offered to other programs.
//
// Such a user has no rights over a file that belongs to one of those ids, except inside a user namespace
// that has them. Begin with [Own], and with [Range.Run], which runs a command in such a namespace.
package subids

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// Count is how many subordinate ids a namespace has. Its root is the user, and these are all the others.
const Count = 1<<16 - 1

// A Range is a user's subordinate ids, by the first of each kind.
type Range struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// Own returns the range of this process's user, if that has one of at least Count ids.
func Own() (_ Range, isFound bool) {
	// Both files name a user, by its name or by its id.
	owners := []string{strconv.Itoa(os.Geteuid())}
	if account, err := user.LookupId(owners[0]); err == nil {
		owners = append(owners, account.Username)
	}

	// A system without the files has no subordinate ids.
	uids, _ := os.ReadFile("/etc/subuid")
	gids, _ := os.ReadFile("/etc/subgid")
	own := Range{UID: firstID(string(uids), owners), GID: firstID(string(gids), owners)}
	return own, own.UID != 0 && own.GID != 0
}

// firstID reads lines of the form OWNER:FIRST:COUNT. It returns 0 if no owner has enough ids.
func firstID(table string, owners []string) int {
	for line := range strings.Lines(table) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 3 || !slices.Contains(owners, fields[0]) {
			continue
		}
		first, firstErr := strconv.Atoi(fields[1])
		count, countErr := strconv.Atoi(fields[2])
		if firstErr == nil && countErr == nil && count >= Count {
			return first
		}
	}
	return 0
}
