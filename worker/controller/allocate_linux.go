package controller

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate makes a file of a size, with blocks for all of it.
func allocate(path string, size int64) error {
	return fallocate(path, os.O_CREATE, 0, size)
}

// allocateBeyondEnd gives a file the blocks to grow to a size, and leaves its content as it is.
func allocateBeyondEnd(path string, size int64) error {
	return fallocate(path, 0, unix.FALLOC_FL_KEEP_SIZE, size)
}

func fallocate(path string, openFlags int, mode uint32, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|openFlags, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Fallocate(int(file.Fd()), mode, 0, size)
}
