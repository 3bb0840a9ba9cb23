package agent

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file a size, and blocks for all of it.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), 0, 0, size)
}

// allocateBeyondEnd gives a file the blocks to grow to a size, and leaves its content as it is.
func allocateBeyondEnd(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
