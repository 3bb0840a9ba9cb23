package loop_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

func TestAnErrorAfterTheKillIsDropped(t *testing.T) {
	var site catacomb.Catacomb
	require.NoError(t, loop.Start(&site, func(ctx context.Context) error {
		<-ctx.Done()
		return errors.New("cut off")
	}))

	site.Kill(nil)

	assert.NoError(t, site.Wait())
}

func TestADyingCatacombStopsAllTheWorkersThatItIsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var site catacomb.Catacomb
		first, second := loop.NewIdle(), loop.NewIdle()
		var adoptErr error
		require.NoError(t, loop.Start(&site, func(context.Context) error {
			site.Kill(nil)
			adoptErr = loop.Adopt(&site, first, second)
			return nil
		}))

		assert.NoError(t, site.Wait())
		assert.Error(t, adoptErr)
		assert.NoError(t, first.Wait())
		assert.NoError(t, second.Wait())
	})
}

func TestAHandlersErrorEndsTheWorkerAndItsWatcher(t *testing.T) {
	feed := watcher.NewFeed[string](func() {})
	feed.SendAll("a")

	w, err := loop.NewFollower(feed, func(_ context.Context, keys []string) error {
		return errors.Errorf("cannot handle %v", keys)
	})

	require.NoError(t, err)
	assert.EqualError(t, w.Wait(), "cannot handle [a]")
	assert.NoError(t, feed.Wait())
}

func TestAWatcherThatStopsEndsItsWorkerWithAnError(t *testing.T) {
	feed := watcher.NewFeed[string](func() {})
	w, err := loop.NewFollower(feed, func(context.Context, []string) error { return nil })
	require.NoError(t, err)

	require.NoError(t, worker.Stop(feed))

	assert.ErrorIs(t, w.Wait(), loop.ErrWatcherClosed)
}
