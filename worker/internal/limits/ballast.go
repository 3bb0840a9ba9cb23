package limits

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
)

// ballastBytes is less than minFreeBytes, so a disk still counts as full once its ballast is gone.
const ballastBytes = 512 << 10

// ReserveDisk sets some room aside in a file at path, on a machine whose disk is limited. If a script
// fills that disk, release makes the room in which its end is recorded, and teardown can start.
func ReserveDisk(path string) (release func()) {
	isLimited := slices.Contains(enforcedLimits(), work.DiskLimit)
	if isLimited && durable.FreeBytes(filepath.Dir(path)) > 2*minFreeBytes {
		_ = os.WriteFile(path, make([]byte, ballastBytes), 0o600) // The script can run without it.
	}
	return func() { _ = os.Remove(path) }
}
