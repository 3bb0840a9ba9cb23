// Package watcher tells a worker what to read again.
//
// An event carries keys, never values, so a reader always acts on what is true
// now. Events coalesce: a slow reader costs one set of keys, and never holds up
// a writer.
//
// It is not offered to other programs.
package watcher

import (
	"slices"
	"sync"
)

// Event names the things that may have changed, or may be gone.
type Event[K comparable] struct {
	Keys []K

	// Full marks the first event, and the first after the watcher lost its
	// place. Keys then include all that exist, and whatever else the reader
	// knows of is gone.
	Full bool
}

// Watcher is a worker that delivers events. Its channel closes when it stops.
type Watcher[K comparable] interface {
	Kill()
	Wait() error
	Changes() <-chan Event[K]
}

// Notify watches one thing, so its events need no keys.
type Notify = Watcher[struct{}]

// Feed is the sending end of a Watcher. It has no goroutine, since each agent has several.
type Feed[K comparable] struct {
	detach func()
	kill   sync.Once
	dead   chan struct{}

	mu      sync.Mutex
	out     chan Event[K]  // holds the one event that is not yet read
	unread  map[K]struct{} // the keys of that event
	early   []K            // keys sent before the first full event
	started bool
	stopped bool
}

// NewFeed returns a watcher that is silent until SendAll. It calls detach, which
// should end the calls to it, when it is killed.
func NewFeed[K comparable](detach func()) *Feed[K] {
	return &Feed[K]{detach: detach, dead: make(chan struct{}), out: make(chan Event[K], 1)}
}

// Send reports a change. It never blocks.
func (f *Feed[K]) Send(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.started {
		f.early = append(f.early, keys...)
		return
	}
	f.merge(keys, false)
}

// Hold keeps changes back until the next SendAll, which would otherwise deny what
// came to exist while its keys were being read.
func (f *Feed[K]) Hold() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.started = false
}

// SendAll reports all that exists. It never blocks.
func (f *Feed[K]) SendAll(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.merge(slices.Concat(f.early, keys), true)
	f.started, f.early = true, nil
}

func (f *Feed[K]) merge(keys []K, full bool) {
	if f.stopped {
		return
	}
	var event Event[K]
	select {
	case event = <-f.out:
	default:
		f.unread = nil
	}
	if full && len(event.Keys) == 0 && len(f.early) == 0 {
		// These have no repeats, and may be many. A key that is sent again is only read again.
		f.out <- Event[K]{Keys: keys, Full: true}
		return
	}
	if f.unread == nil && len(keys) > 0 {
		f.unread = make(map[K]struct{}, len(keys))
	}
	for _, key := range keys {
		if _, ok := f.unread[key]; !ok {
			f.unread[key] = struct{}{}
			event.Keys = append(event.Keys, key)
		}
	}
	event.Full = event.Full || full
	f.out <- event
}

// Changes returns the channel of events.
func (f *Feed[K]) Changes() <-chan Event[K] { return f.out }

// Kill stops the watcher.
func (f *Feed[K]) Kill() {
	f.kill.Do(func() {
		f.detach()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.stopped = true
		close(f.out)
		close(f.dead)
	})
}

// Wait returns once the watcher has stopped.
func (f *Feed[K]) Wait() error {
	<-f.dead
	return nil
}

// Feeds are any number of watchers of one thing. The zero value is ready to use.
type Feeds[K comparable] struct {
	mu    sync.Mutex
	feeds map[*Feed[K]]struct{}
}

// Watch adds a watcher, whose first event has no keys.
func (f *Feeds[K]) Watch() Watcher[K] {
	f.mu.Lock()
	defer f.mu.Unlock()
	var feed *Feed[K]
	feed = NewFeed[K](func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.feeds, feed)
	})
	if f.feeds == nil {
		f.feeds = map[*Feed[K]]struct{}{}
	}
	f.feeds[feed] = struct{}{}
	feed.SendAll()
	return feed
}

// Send reports a change to all. It never blocks.
func (f *Feeds[K]) Send(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for feed := range f.feeds {
		feed.Send(keys...)
	}
}
