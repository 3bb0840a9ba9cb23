package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
)

func TestOnlyARecentAndRealFailureShowsThatNewMachinesFail(t *testing.T) {
	now := time.Now()
	causeWith := func(streak inventory.FailureStreak) string {
		streak.Cause = "setup failed"
		pool := inventory.Pool{FailureStreaks: inventory.FailureStreaks{Machines: streak}}
		return inventory.PoolSnapshot{Pool: pool, Now: now}.NewMachinesFail()
	}
	assert.Equal(t, "setup failed", causeWith(inventory.FailureStreak{Failures: 1, Last: now.Add(-30 * time.Minute)}))
	assert.Empty(t, causeWith(inventory.FailureStreak{Last: now}))
	assert.Empty(t, causeWith(inventory.FailureStreak{Failures: 9, Last: now, Mild: true}))
	assert.Empty(t, causeWith(inventory.FailureStreak{Failures: 9, Last: now.Add(-time.Hour)}))
}

func TestTheBackOffDoublesFromTheSecondFailure(t *testing.T) {
	for _, test := range []struct {
		failures       int
		wait, mildWait time.Duration
		wary           bool
	}{
		{failures: 0},
		{failures: 1},
		{failures: 2, wait: 5 * time.Second, mildWait: 5 * time.Second},
		{failures: 3, wait: 10 * time.Second, mildWait: 10 * time.Second, wary: true},
		{failures: 6, wait: 80 * time.Second, mildWait: time.Minute, wary: true},
		{failures: 10, wait: 1280 * time.Second, mildWait: time.Minute, wary: true},
		{failures: 11, wait: 30 * time.Minute, mildWait: time.Minute, wary: true},
		{failures: 99, wait: 30 * time.Minute, mildWait: time.Minute, wary: true},
	} {
		streak := inventory.FailureStreak{Failures: test.failures, Last: at(0)}
		assert.Equal(t, at(0).Add(test.wait), streak.Until(), "%+v", streak)
		assert.Equal(t, test.wary, streak.MustProveOneMachine(), "%+v", streak)

		streak.Mild = true
		assert.Equal(t, at(0).Add(test.mildWait), streak.Until(), "%+v", streak)
	}
}

func TestAReplacementMadeInTheSameStepAsAFailureCountsAsMadeSince(t *testing.T) {
	streak := inventory.FailureStreak{Last: at(5)}
	assert.False(t, streak.Since(&inventory.Machine{Created: at(4)}))
	assert.True(t, streak.Since(&inventory.Machine{Created: at(5)}))
	assert.True(t, streak.Since(&inventory.Machine{Created: at(6)}))
}
