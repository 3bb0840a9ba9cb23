package durable

import (
	"math"

	"golang.org/x/sys/unix"
)

// FreeBytes returns how much any user may still write on the disk that has a path.
// A disk that does not tell is taken to have plenty.
func FreeBytes(path string) int64 {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil || disk.Blocks == 0 {
		return math.MaxInt64 / 2
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
}
