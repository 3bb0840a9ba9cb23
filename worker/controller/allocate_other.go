//go:build !linux

package controller

import "os"

// allocate makes a file of a size, with blocks for all of it.
func allocate(path string, size int64) error {
	return os.WriteFile(path, make([]byte, size), 0o600)
}

// allocateBeyondEnd does nothing outside Linux, so the disk reserve has only its spare files.
func allocateBeyondEnd(string, int64) error { return nil }
