package option_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/testing/property"
)

const day = 24 * time.Hour

func TestADurationIsReadWithinItsBounds(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1s":    time.Second,
		"10M":   10 * time.Minute,
		"7d":    7 * day,
		"1D12h": 36 * time.Hour,
		"3650d": 3650 * day,
		"never": option.Never,
		"None":  option.Never,
	} {
		var got time.Duration
		require.NoError(t, option.Duration{Of: &got, Least: time.Second, Endless: true}.Set(text), text)
		assert.Equal(t, want, got, text)
	}
}

func TestABadDurationIsRefusedAndChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"999ms":    `"999ms" is not between 1s and 3650d`,
		"3650d1ns": "is not between",
		"-1h":      "is not between",
		"10":       `"10" is not a duration with a unit`,
		"1.5d":     "is not a duration",
		"d":        "is not a duration",
		"":         "is not a duration",
		"never":    "is not a duration",
	} {
		got := time.Minute
		assert.ErrorContains(t, option.Duration{Of: &got, Least: time.Second}.Set(text), want, text)
		assert.Equal(t, time.Minute, got, text)
	}
}

func TestADurationIsWrittenInItsLargestWholeUnit(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		0:                "0s",
		90 * time.Second: "1m30s",
		10 * time.Minute: "10m",
		90 * time.Minute: "1h30m",
		day:              "24h",
		36 * time.Hour:   "36h",
		2 * day:          "2d",
		100 * 365 * day:  "never",
	} {
		assert.Equal(t, want, option.Duration{Of: &duration}.String())
	}
}

func TestEveryDurationIsReadBackAsItWasWritten(t *testing.T) {
	property.Check(t, 1000, func(random *rand.Rand) {
		unit := property.Pick(random, time.Nanosecond, time.Millisecond, time.Second, time.Minute, time.Hour, day)
		duration := time.Duration(random.IntN(3000)) * unit

		parsed, err := option.ParseDuration(option.FormatDuration(duration))
		require.NoError(t, err)
		assert.Equal(t, duration, parsed)
	})
}
