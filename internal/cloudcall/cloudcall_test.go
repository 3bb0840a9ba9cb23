package cloudcall_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/internal/cloudcall"
)

func TestACallsValueIsReturnedWithItsError(t *testing.T) {
	partial := errors.New("a zone did not answer")
	value, err := cloudcall.Do(t.Context(), func(context.Context) (int, error) { return 7, partial })
	assert.Equal(t, 7, value)
	assert.Same(t, partial, err)
}

func TestAPanicBecomesAnError(t *testing.T) {
	_, err := cloudcall.Do(t.Context(), func(context.Context) (int, error) { panic("no map") })
	assert.EqualError(t, err, "the broker panicked: no map")
}

func TestACallThatEndsItsGoroutineFails(t *testing.T) {
	_, err := cloudcall.Do(t.Context(), func(context.Context) (int, error) {
		runtime.Goexit()
		return 0, nil
	})
	assert.EqualError(t, err, "the broker did not return")
}

func TestACallIsAbandonedOneSecondAfterItsContextEnds(t *testing.T) {
	const timeout = time.Minute
	for _, test := range []struct {
		overrun   time.Duration
		wantValue int
		wantErr   error
	}{
		{overrun: time.Second - time.Nanosecond, wantValue: 7},
		{overrun: time.Second + time.Nanosecond, wantErr: context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			ended := make(chan struct{})

			value, err := cloudcall.Do(ctx, func(context.Context) (int, error) {
				defer close(ended)
				time.Sleep(timeout + test.overrun)
				return 7, nil
			})
			assert.Equal(t, test.wantValue, value)
			assert.Equal(t, test.wantErr, err)
			<-ended
		})
	}
}
