//go:build !linux

package terraform

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate is only supported on Linux. Elsewhere the caller has to write the bytes.
func allocate(*os.File, int64) error {
	return unix.EOPNOTSUPP
}
