package scale_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/scale"
)

func TestLimitsThatContradictEachOtherAreRefused(t *testing.T) {
	for want, keys := range map[string]map[string]string{
		"scale needs max":                       {"scale.max": ""},
		"scale has min 3, which is more than":   {"scale.max": "2", "scale.min": "3"},
		"scale has spare 3, which is more than": {"scale.max": "2", "scale.spare": "3"},
		"sets none of min, max and spare":       {"scale.max": "2", "scale.schedule.1.days": "sat"},
		"entry 1 of the schedule has min 3":     {"scale.max": "2", "scale.schedule.1.min": "3"},
	} {
		policy, _, err := scale.CutKeys(keys)
		require.NoError(t, err, want)
		require.ErrorContains(t, policy.Validate(), want)
	}
}

func TestAScheduleMayTakeMaxBelowMinAndAboveItself(t *testing.T) {
	policy, _, err := scale.CutKeys(map[string]string{
		"scale.min":            "2",
		"scale.max":            "5",
		"scale.schedule.1.max": "0",
		"scale.schedule.2.max": "9",
	})
	require.NoError(t, err)
	require.NoError(t, policy.Validate())
	assert.Equal(t, 0, policy.LowestMax())
	assert.Equal(t, 9, policy.HighestMax())
}
