package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
)

func TestAVolumeMayNeitherHideNorBeInsideWhatAMachineNeeds(t *testing.T) {
	for _, path := range []string{"/cache", "/home/dev/", "/devices", "/runner"} {
		require.NoError(t, inventory.CheckVolumePath(path), path)
	}
	for _, path := range []string{"/", "/proc", "/dev/shm", "/cache/../run"} {
		require.ErrorContains(t, inventory.CheckVolumePath(path), "since the machine needs", path)
	}
	for _, path := range []string{"", "cache", "/cache:ro", "/a,b"} {
		require.ErrorContains(t, inventory.CheckVolumePath(path), "is no place for a volume", path)
	}
}
