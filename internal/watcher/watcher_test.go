package watcher_test

import (
	"math/rand/v2"
	"testing"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/testing/property"
)

type event = watcher.Event[string]

func newFeed() *watcher.Feed[string] {
	return watcher.NewFeed[string](func() {})
}

func TestTheFirstEventIsFullAndHasEarlierChanges(t *testing.T) {
	feed := newFeed()
	feed.Send("early")
	assert.Empty(t, feed.Changes())

	feed.SendAll("a", "early")
	feed.Send("b")

	assert.Equal(t, event{Keys: []string{"early", "a", "b"}, Full: true}, <-feed.Changes())
}

func TestUnreadEventsCoalesce(t *testing.T) {
	feed := newFeed()
	feed.SendAll("b")
	assert.Equal(t, event{Keys: []string{"b"}, Full: true}, <-feed.Changes())

	for range 2 {
		for range 10_000 {
			feed.Send("b", "c")
		}
		assert.Equal(t, event{Keys: []string{"b", "c"}}, <-feed.Changes())
	}
}

func TestWhatIsMadeWhileAllKeysAreReadIsInTheFullEvent(t *testing.T) {
	feed := newFeed()
	feed.SendAll()
	<-feed.Changes()

	feed.Hold()
	feed.Send("new")
	assert.Empty(t, feed.Changes())
	feed.SendAll("old")

	assert.Equal(t, event{Keys: []string{"new", "old"}, Full: true}, <-feed.Changes())
}

func TestAStoppedFeedUnsubscribesOnceAndIgnoresSends(t *testing.T) {
	unsubscribed := 0
	feed := watcher.NewFeed[string](func() { unsubscribed++ })

	require.NoError(t, worker.Stop(feed))
	feed.Kill()
	feed.SendAll("late")
	feed.Send("later")

	_, open := <-feed.Changes()
	assert.False(t, open)
	assert.Equal(t, 1, unsubscribed)
}

func TestEachWatcherOfFeedsGetsTheChangesSinceItBegan(t *testing.T) {
	var feeds watcher.Feeds[string]
	first := feeds.Watch()
	feeds.Send("a")
	second := feeds.Watch()
	feeds.Send("b")
	assert.Equal(t, event{Keys: []string{"a", "b"}, Full: true}, <-first.Changes())

	first.Kill()
	feeds.Send("c")
	assert.Equal(t, event{Keys: []string{"b", "c"}, Full: true}, <-second.Changes())
}

func TestAReaderGetsEveryKeyThatWasSentSinceItLastRead(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		feed := newFeed()
		feed.SendAll()
		<-feed.Changes()

		for range 10 {
			sent := map[string]bool{}
			wantFull := false
			for range 1 + random.IntN(5) {
				key := property.Pick(random, "a", "b", "c")
				sent[key] = true
				if random.IntN(4) == 0 {
					feed.SendAll(key)
					wantFull = true
				} else {
					feed.Send(key)
				}
			}

			event := <-feed.Changes()
			received := map[string]bool{}
			for _, key := range event.Keys {
				received[key] = true
			}
			assert.Equal(t, sent, received)
			assert.Equal(t, wantFull, event.Full)
		}
	})
}
