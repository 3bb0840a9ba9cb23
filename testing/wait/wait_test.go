package wait_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/testing/wait"
)

var poller = wait.Poller{Timeout: time.Minute, Interval: time.Second}

// recorder is a wait.Test that keeps the message of its failure.
type recorder struct{ failure string }

func (r *recorder) Fatalf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestAWaitEndsWithTheFirstCheckThatPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		checks := 0
		poller.True(t, "there were three checks", func() bool {
			checks++
			return checks == 3
		})
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
}

func TestPollReturnsTheLastErrorOnceTheTimeoutHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var last error
		err := poller.Poll(func() error {
			last = errors.New("not yet")
			return last
		})
		assert.ErrorIs(t, err, last)
		assert.Equal(t, 61*time.Second, time.Since(began))
	})
}

func TestAConditionThatNeverHoldsFailsTheTestWithItsDescription(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var test recorder
		poller.True(&test, "pigs fly", func() bool { return false })
		assert.Equal(t, "after 1m0s: it is still not true that pigs fly", test.failure)
	})
}
