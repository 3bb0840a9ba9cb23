package commands

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
)

func TestTimeFlagTakesADurationADateOrATime(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	tests := []struct {
		value     string
		direction timeDirection
		want      time.Time
	}{
		{value: "2d", direction: intoThePast, want: now.Add(-48 * time.Hour)},
		{value: "2d", direction: intoTheFuture, want: now.Add(48 * time.Hour)},
		{value: "2031-05-06", want: time.Date(2031, 5, 6, 0, 0, 0, 0, time.Local)},
		{value: "2030-01-31T14:00:00+02:00", want: now},
	}
	for _, test := range tests {
		got, err := parseTimeFlag("--since", test.value, now, test.direction)
		require.NoError(t, err)
		assert.WithinDuration(t, test.want, got, 0, test.value)
	}

	for _, value := range []string{"never", "soon", "0s", "-1h"} {
		_, err := parseTimeFlag("--since", value, now, intoThePast)
		assert.ErrorIs(t, err, errUsage, value)
	}
}

func TestPoolCountIsFromZeroToTheLimit(t *testing.T) {
	for _, want := range []int32{0, inventory.MaxPoolCount} {
		got, err := parsePoolCount(strconv.Itoa(int(want)))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, arg := range []string{"-1", "1.5", "", strconv.Itoa(inventory.MaxPoolCount + 1)} {
		_, err := parsePoolCount(arg)
		assert.ErrorIs(t, err, errUsage, arg)
	}
}
