package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

func TestMaxTimeBoundsAClaimWithItsExtensions(t *testing.T) {
	policy := inventory.ClaimPolicy{MaxTime: 8 * time.Hour}

	length, err := policy.LengthOf(0)
	require.NoError(t, err)
	assert.Equal(t, 8*time.Hour, length)
	_, err = policy.LengthOf(9 * time.Hour)
	require.ErrorContains(t, err, "at most 8h")

	for more, want := range map[time.Duration]time.Duration{time.Hour: 7 * time.Hour, 0: 8 * time.Hour} {
		length, err := policy.Extended(6*time.Hour, more)
		require.NoError(t, err)
		assert.Equal(t, want, length)
	}
	_, err = policy.Extended(6*time.Hour, 3*time.Hour)
	require.ErrorContains(t, err, "leaves only 2h more")
	_, err = policy.Extended(option.Never, time.Hour)
	require.ErrorContains(t, err, "no end")
}
