//go:build !linux

package agent

import "os"

// allocate gives a file a size, and blocks for all of it.
func allocate(file *os.File, size int64) error {
	_, err := file.WriteAt(make([]byte, size), 0)
	return err
}

// allocateBeyondEnd does nothing here, so only the reserve keeps room.
func allocateBeyondEnd(*os.File, int64) error { return nil }
