package executor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

func TestACallIsRepeatedOnlyWhileTheControllerIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("refused")
		answers := []error{job.ErrAway, job.ErrAway, refusal, nil}
		tries := 0

		err := retryWhileAway(t.Context(), func(context.Context) error {
			tries++
			return answers[tries-1]
		})

		assert.Equal(t, refusal, err)
	})
}

func TestAStoppingExecutorTriesToReachTheControllerForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		stopping, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		ctx, cancel := withShutdownGrace(stopping)
		defer cancel()

		err := retryWhileAway(ctx, func(context.Context) error { return job.ErrAway })

		assert.ErrorIs(t, err, job.ErrAway)
		assert.Equal(t, time.Minute+5*time.Second, time.Since(began))
	})
}
