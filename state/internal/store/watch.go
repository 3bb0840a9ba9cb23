package store

import (
	"context"
	"maps"
	"sync"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// TopicKind says what sort of thing a topic is about. The store's user gives the numbers their
// meaning. They are stored in the change log.
type TopicKind int

// A Topic is something that can be watched.
type Topic struct {
	Kind TopicKind

	// Group and Scope narrow the topic down, and may be empty.
	Group string
	Scope string
}

// notices has the keys that a transaction has changed, for each topic.
type notices map[Topic][]string

// Watch returns a watcher that has an event at once, and another whenever a transaction has
// notified any of the topics.
func (db *DB) Watch(topics ...Topic) watcher.Notify {
	s := &subscriber{topics: topics}
	feed := watcher.NewFeed[struct{}](func() { db.subscriptions.remove(s) })
	s.send = func([]string) {
		feed.Send()
	}
	s.sendAll = func(context.Context) error {
		feed.SendAll()
		return nil
	}

	db.subscriptions.add(s)
	feed.SendAll()
	return feed
}

// WatchKeys returns a watcher whose first event has the keys that a query lists. Each later event
// has the keys that transactions have notified for the topic.
func WatchKeys[K ~string](ctx context.Context, db *DB, topic Topic, query string, args ...any) (watcher.Watcher[K], error) {
	s, feed := newKeySubscriber[K](db, topic, query, args)

	// The watcher subscribes before it reads, so that no change falls between the two.
	db.subscriptions.add(s)
	if err := s.sendAll(ctx); err != nil {
		feed.Kill()
		_ = feed.Wait()
		return nil, err
	}
	return feed, nil
}

// WatchKeyChanges is like WatchKeys, but has no first event. It runs the query only for the full
// event that follows if it loses its place.
func WatchKeyChanges[K ~string](db *DB, topic Topic, query string, args ...any) watcher.Watcher[K] {
	s, feed := newKeySubscriber[K](db, topic, query, args)

	// A feed is silent until it has had a full event.
	feed.SendAll()
	<-feed.Changes()

	db.subscriptions.add(s)
	return feed
}

// newKeySubscriber returns both sides of a watcher of keys, which is not subscribed yet.
func newKeySubscriber[K ~string](db *DB, topic Topic, query string, args []any) (*subscriber, *watcher.Feed[K]) {
	s := &subscriber{topics: []Topic{topic}}
	feed := watcher.NewFeed[K](func() { db.subscriptions.remove(s) })
	s.send = func(keys []string) {
		feed.Send(text.As[K](keys)...)
	}

	// The lock keeps an older list of keys from following a newer one.
	var listing sync.Mutex
	s.sendAll = func(ctx context.Context) error {
		listing.Lock()
		defer listing.Unlock()

		feed.Hold()
		var keys []K
		err := db.Read(ctx, func(tx *Tx) error {
			var err error
			keys, err = Values[K](tx, query, args...)
			return err
		})
		if err != nil {
			return err
		}
		feed.SendAll(keys...)
		return nil
	}
	return s, feed
}

// A subscriber is the store's side of one watcher.
type subscriber struct {
	topics []Topic

	// send reports the keys that a transaction has changed. It never blocks.
	send func(keys []string)

	// sendAll reports all that exists, as a watcher's first event does.
	sendAll func(context.Context) error
}

// subscriptions hands the notices of each transaction to the watchers. The zero value is ready
// for use.
type subscriptions struct {
	mu      sync.Mutex
	byTopic map[Topic]map[*subscriber]struct{}
}

func (s *subscriptions) add(added *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.byTopic == nil {
		s.byTopic = map[Topic]map[*subscriber]struct{}{}
	}
	for _, topic := range added.topics {
		if s.byTopic[topic] == nil {
			s.byTopic[topic] = map[*subscriber]struct{}{}
		}
		s.byTopic[topic][added] = struct{}{}
	}
}

func (s *subscriptions) remove(removed *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for _, topic := range removed.topics {
		delete(s.byTopic[topic], removed)
		if len(s.byTopic[topic]) == 0 {
			delete(s.byTopic, topic)
		}
	}
}

func (s *subscriptions) publish(changed notices) {
	if len(changed) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()

	for topic, keys := range changed {
		for subscriber := range s.byTopic[topic] {
			subscriber.send(keys)
		}
	}
}

// resendAll gives every watcher a first event again, after notices have been missed.
func (s *subscriptions) resendAll(ctx context.Context) error {
	// The subscribers read the database, so they are called without the lock.
	for subscriber := range s.all() {
		if err := subscriber.sendAll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscriptions) all() map[*subscriber]struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()

	all := map[*subscriber]struct{}{}
	for _, subscribers := range s.byTopic {
		maps.Copy(all, subscribers)
	}
	return all
}
