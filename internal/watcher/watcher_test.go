package watcher_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/internal/watcher"
)

func TestEventsCoalesceAndTheFirstIsFull(t *testing.T) {
	detached := false
	feed := watcher.NewFeed[string](func() { detached = true })
	expect := func(want watcher.Event[string]) {
		t.Helper()
		if diff := cmp.Diff(want, <-feed.Changes()); diff != "" {
			t.Error(diff)
		}
	}
	feed.Send("early")
	if len(feed.Changes()) > 0 {
		t.Fatal("a change came before the first event")
	}
	feed.SendAll("a", "early")
	feed.Send("b")
	expect(watcher.Event[string]{Keys: []string{"early", "a", "b"}, Full: true})
	for range 10_000 {
		feed.Send("b", "c")
	}
	expect(watcher.Event[string]{Keys: []string{"b", "c"}})

	err := worker.Stop(feed)
	feed.Send("late")
	if _, open := <-feed.Changes(); err != nil || open || !detached {
		t.Errorf("after its end: %v, open: %v, detached: %v", err, open, detached)
	}
}
