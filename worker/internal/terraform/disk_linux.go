package terraform

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file size bytes of the disk, without writing them. It returns EOPNOTSUPP on a
// file system that cannot do that.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), 0, 0, size)
}
