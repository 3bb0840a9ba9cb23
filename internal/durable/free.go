package durable

import (
	"math"

	"golang.org/x/sys/unix"
)

// plentyOfBytes stands for the free space of a disk that reports none. It is half of the largest
// number, so that callers can add to it without an overflow.
const plentyOfBytes = math.MaxInt64 / 2

// FreeBytes returns how many bytes a user without privileges can still write to the disk that
// holds path. A disk that does not report its size is taken to have plenty of room.
func FreeBytes(path string) int64 {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return plentyOfBytes
	}
	if disk.Blocks == 0 {
		return plentyOfBytes
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
}
