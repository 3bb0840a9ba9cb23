package watcher

import (
	"slices"
	"sync"
)

// Feed is a Watcher with the methods that send its events. It has no goroutine, because a
// controller has several for each agent.
type Feed[K comparable] struct {
	unsubscribe func()
	killOnce    sync.Once
	stoppedCh   chan struct{}

	mu      sync.Mutex
	stopped bool

	// events holds the one event that the reader has not taken yet. A later change is merged into
	// it.
	events chan Event[K]

	// unreadKeys has the keys of that event, so that a merge can skip them.
	unreadKeys map[K]struct{}

	// While holding is set, Send keeps its keys in heldKeys for the next full event.
	holding  bool
	heldKeys []K
}

// NewFeed returns a watcher that is silent until its first SendAll. When it is killed it calls
// unsubscribe, which should stop the sending to it.
func NewFeed[K comparable](unsubscribe func()) *Feed[K] {
	return &Feed[K]{
		unsubscribe: unsubscribe,
		stoppedCh:   make(chan struct{}),
		events:      make(chan Event[K], 1),
		holding:     true,
	}
}

// Send reports that some things have changed. It never blocks.
func (f *Feed[K]) Send(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holding {
		f.heldKeys = append(f.heldKeys, keys...)
		return
	}
	if f.stopped {
		return
	}
	f.events <- f.withKeys(f.takeBackUnread(), keys)
}

// Hold keeps changes back until the next SendAll. Call it before reading the keys for that. A thing
// that is made during the reading could otherwise be reported first, and then be missing from the
// full event, which would tell the reader that it is gone.
func (f *Feed[K]) Hold() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holding = true
}

// SendAll sends a full event: the keys of all that exists, which must have no repeats, and the keys
// that were held back. It never blocks.
func (f *Feed[K]) SendAll(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	heldKeys := f.heldKeys
	f.heldKeys = nil
	f.holding = false
	if f.stopped {
		return
	}

	event := f.takeBackUnread()
	if len(event.Keys) == 0 && len(heldKeys) == 0 {
		// The keys may be many, so they are not put in unreadKeys. One that is sent again before
		// the event is read then appears twice, and is only read twice.
		event.Keys = append(event.Keys, keys...)
	} else {
		event = f.withKeys(event, slices.Concat(heldKeys, keys))
	}
	event.Full = true
	f.events <- event
}

// takeBackUnread empties the channel, so that the next send on it cannot block. It returns the
// event that was there, or an empty one if the reader has taken that.
func (f *Feed[K]) takeBackUnread() Event[K] {
	select {
	case event := <-f.events:
		return event
	default:
		f.unreadKeys = nil
		return Event[K]{}
	}
}

// withKeys adds to the unread event those keys that it lacks.
func (f *Feed[K]) withKeys(event Event[K], keys []K) Event[K] {
	for _, key := range keys {
		if _, isUnread := f.unreadKeys[key]; isUnread {
			continue
		}
		if f.unreadKeys == nil {
			f.unreadKeys = make(map[K]struct{}, len(keys))
		}
		f.unreadKeys[key] = struct{}{}
		event.Keys = append(event.Keys, key)
	}
	return event
}

// Changes returns the channel of events.
func (f *Feed[K]) Changes() <-chan Event[K] {
	return f.events
}

// Kill stops the watcher. An event that is waiting can still be read.
func (f *Feed[K]) Kill() {
	f.killOnce.Do(func() {
		// This comes before the lock is taken, since a sender may hold a lock of its own while it
		// waits for the feed's.
		f.unsubscribe()

		f.mu.Lock()
		defer f.mu.Unlock()
		f.stopped = true
		close(f.events)
		close(f.stoppedCh)
	})
}

// Wait returns once the watcher has stopped.
func (f *Feed[K]) Wait() error {
	<-f.stoppedCh
	return nil
}
