//go:build !linux

package limits

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Only Linux can read and change the limits of another process.

func limitOf(int, int) (unix.Rlimit, error)  { return unix.Rlimit{}, errors.ErrUnsupported }
func setLimitOf(int, int, unix.Rlimit) error { return errors.ErrUnsupported }
