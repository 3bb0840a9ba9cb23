package constraints_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
)

func TestPidsLeavesRoomForAnAgentAndIsWithinWhatLinuxAllows(t *testing.T) {
	for _, typed := range []string{"pids=128", "pids=4194304", "mem=1G pids=500 zones=a"} {
		parsed, err := constraints.Parse(typed)
		require.NoError(t, err)
		assert.Equal(t, typed, parsed.String())
	}
	for _, typed := range []string{"pids=127", "pids=4194305", "pids=max", "pids="} {
		_, err := constraints.Parse(typed)
		assert.ErrorContains(t, err, "is not a whole number from 128 to 4194304", typed)
	}
}
