package provisioner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABackOffDoublesUpToItsLimitAndAtMostEightTimes(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 9: 256, 10: 256, 1000: 256} {
		assert.Equal(t, want*time.Second, backOff(time.Second, time.Hour, failures), failures)
	}
	assert.Equal(t, 3*time.Second, backOff(time.Second, 3*time.Second, 3))
	assert.Equal(t, time.Minute, backOff(time.Minute, time.Second, 3), "it is never below its first wait")
}

func TestTheFirstTryNeverWaits(t *testing.T) {
	assert.Zero(t, NewRetryStrategy(time.Hour, 1).Next(0, testNow))
}

func TestNegativeRetrySettingsCountAsZero(t *testing.T) {
	retry := NewRetryStrategy(-time.Hour, -1)
	assert.Equal(t, testNow, retry.Next(1, testNow))
	assert.False(t, retry.Exhausted(0))
	assert.True(t, retry.Exhausted(1))
}
