//go:build !linux

package agent

import "os"

// allocate makes a file of a size, with blocks for all of it.
func allocate(path string, size int64) error {
	return os.WriteFile(path, make([]byte, size), 0o600)
}

// allocateBeyondEnd does nothing here, so only the reserve keeps room.
func allocateBeyondEnd(string, int64) error { return nil }
