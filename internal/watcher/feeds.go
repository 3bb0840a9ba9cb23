package watcher

import "sync"

// Feeds sends each change to any number of watchers. The zero value is ready to use.
type Feeds[K comparable] struct {
	mu    sync.Mutex
	feeds map[*Feed[K]]struct{}
}

// Watch adds a watcher. Its first event is marked as full, but has no keys: the reader must find
// out for itself what exists.
func (f *Feeds[K]) Watch() Watcher[K] {
	var feed *Feed[K]
	feed = NewFeed[K](func() { f.remove(feed) })
	feed.SendAll()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.feeds == nil {
		f.feeds = map[*Feed[K]]struct{}{}
	}
	f.feeds[feed] = struct{}{}
	return feed
}

func (f *Feeds[K]) remove(feed *Feed[K]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.feeds, feed)
}

// Send reports a change to every watcher. It never blocks.
func (f *Feeds[K]) Send(keys ...K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for feed := range f.feeds {
		feed.Send(keys...)
	}
}
