//go:build !linux

package image

import "golang.org/x/sys/unix"

// syncFileSystem flushes all file systems to disk, since only Linux can flush a single one.
func syncFileSystem(string) error { return unix.Sync() }
