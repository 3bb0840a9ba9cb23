package agentclient

import (
	"sync"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// A watcherSet hands the events of the agent's one stream to all its watchers. The watchers miss
// nothing while there is no stream, since each new stream begins with full events.
type watcherSet struct {
	mu          sync.Mutex
	subscribers map[*subscriber]struct{}
}

// A subscriber turns events of the stream into events of one watcher. It must not block.
type subscriber struct {
	handle func(*croftv1.AttendResponse)
}

func (s *watcherSet) deliver(event *croftv1.AttendResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sub := range s.subscribers {
		sub.handle(event)
	}
}

func (s *watcherSet) add(sub *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscribers == nil {
		s.subscribers = map[*subscriber]struct{}{}
	}
	s.subscribers[sub] = struct{}{}
}

func (s *watcherSet) remove(sub *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.subscribers, sub)
}

// subscribe returns a new watcher, and calls handle with it for each event of the stream, until the
// watcher is killed. The watcher is silent until its SendAll is called.
func subscribe[K comparable](
	set *watcherSet, handle func(*watcher.Feed[K], *croftv1.AttendResponse),
) *watcher.Feed[K] {
	sub := &subscriber{}
	feed := watcher.NewFeed[K](func() { set.remove(sub) })
	sub.handle = func(event *croftv1.AttendResponse) { handle(feed, event) }
	set.add(sub)
	return feed
}

// watchFlag returns a watcher that fires at once, and then for each event that has a flag set.
func (s *watcherSet) watchFlag(isSet func(*croftv1.AttendResponse) bool) watcher.Notify {
	feed := subscribe(s, func(feed *watcher.Feed[struct{}], event *croftv1.AttendResponse) {
		if isSet(event) {
			feed.Send()
		}
	})
	feed.SendAll()
	return feed
}

// watchContainers returns a watcher of the containers of one type. The caller must give the watcher
// its first event, with SendAll.
func (s *watcherSet) watchContainers(containerType machine.ContainerType) *watcher.Feed[machine.ID] {
	return subscribe(s, func(feed *watcher.Feed[machine.ID], event *croftv1.AttendResponse) {
		var ofType []machine.ID
		for _, id := range text.As[machine.ID](event.GetContainers()) {
			if id.Owner().ContainerType() == containerType {
				ofType = append(ofType, id)
			}
		}

		switch {
		case event.GetAllContainers():
			feed.SendAll(ofType...)
		case len(ofType) > 0:
			feed.Send(ofType...)
		}
	})
}
