//go:build !linux

package limits

import (
	"errors"

	"golang.org/x/sys/unix"
)

func setProcessLimitOf(int, unix.Rlimit) error { return errors.ErrUnsupported }
