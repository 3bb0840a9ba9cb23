package models_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/models"
)

// A scriptedBackend answers each reading of the models with the next list that the test sends.
type scriptedBackend struct {
	feeds watcher.Feeds[model.UUID]
	lists chan []inventory.HeldModel
}

func (b *scriptedBackend) WatchModels(context.Context) (watcher.Watcher[model.UUID], error) {
	return b.feeds.Watch(), nil
}

func (b *scriptedBackend) HeldModels(context.Context) ([]inventory.HeldModel, error) {
	return <-b.lists, nil
}

func labHeldBy(holder peer.Name, fence int64) []inventory.HeldModel {
	return []inventory.HeldModel{{Model: inventory.Model{UUID: "uuid", Name: "lab"}, Holder: holder, Fence: fence}}
}

func TestAModelsWorkersRunOnlyOnItsHolderAndStartAnewWithEachFence(t *testing.T) {
	steps := []struct {
		models []inventory.HeldModel
		want   []string
	}{
		{models: labHeldBy("other", 1)},
		{models: labHeldBy("self", 2), want: []string{"start 2"}},
		{models: labHeldBy("self", 2)},
		{models: labHeldBy("self", 3), want: []string{"stop 2", "start 3"}},
		{models: labHeldBy("other", 4), want: []string{"stop 3"}},
		{models: labHeldBy("self", 5), want: []string{"start 5"}},
		{models: nil, want: []string{"stop 5", "removed lab"}},
	}
	synctest.Test(t, func(t *testing.T) {
		backend := &scriptedBackend{lists: make(chan []inventory.HeldModel)}
		events := make(chan string, 10)
		manager, err := models.NewManager(models.Config{
			Backend: backend,
			Self:    "self",
			NewModel: func(held inventory.HeldModel) (worker.Worker, error) {
				events <- fmt.Sprint("start ", held.Fence)
				return loop.NewRunner(func(ctx context.Context) {
					<-ctx.Done()
					events <- fmt.Sprint("stop ", held.Fence)
				}), nil
			},
			Removed: func(_ context.Context, removed inventory.Model) { events <- "removed " + removed.Name },
		})
		require.NoError(t, err)
		defer func() { assert.NoError(t, worker.Stop(manager)) }()

		for i, step := range steps {
			if i > 0 {
				backend.feeds.Send() // The first step answers the watcher's first event.
			}
			backend.lists <- step.models
			synctest.Wait()

			var got []string
			for len(events) > 0 {
				got = append(got, <-events)
			}
			assert.Equal(t, step.want, got, "step %d", i)
		}
	})
}
