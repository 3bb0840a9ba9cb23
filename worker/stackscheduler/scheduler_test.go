package stackscheduler_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/stackscheduler"
)

// threeModels is a backend in which one model always fails, one has a check each minute, and one has nothing to do.
type threeModels struct {
	calls map[model.UUID]int
}

func (threeModels) WatchStacks(context.Context) (watcher.Watcher[model.UUID], error) {
	feed := watcher.NewFeed[model.UUID](func() {})
	feed.SendAll("failing", "checked", "idle")
	return feed, nil
}

func (b threeModels) ReconcileStacks(_ context.Context, modelUUID model.UUID) (time.Time, error) {
	b.calls[modelUUID]++
	switch modelUUID {
	case "failing":
		return time.Time{}, errors.New("it cannot be read")
	case "checked":
		return time.Now().Add(time.Minute), nil
	default:
		return time.Time{}, nil
	}
}

func TestEachModelIsTendedWhenItIsDueWhateverTheOthersDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := threeModels{calls: map[model.UUID]int{}}
		scheduler, err := stackscheduler.New(stackscheduler.Config{Backend: backend, Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("")})
		require.NoError(t, err)

		time.Sleep(2*time.Minute + time.Second)
		require.NoError(t, worker.Stop(scheduler))

		assert.Equal(t, map[model.UUID]int{"failing": 25, "checked": 3, "idle": 1}, backend.calls)
	})
}
