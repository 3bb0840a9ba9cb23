package agentclient

import (
	"slices"
	"sync"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// feeds hands the events of the one stream to the agent's watchers. A new stream
// begins with full events, so the watchers miss nothing while there is none.
type feeds struct {
	mu        sync.Mutex
	listeners map[*listener]struct{}
}

type listener struct {
	hear func(*croftv1.AttendResponse)
}

func (f *feeds) deliver(event *croftv1.AttendResponse) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for l := range f.listeners {
		l.hear(event)
	}
}

func listen[K comparable](f *feeds, hear func(*watcher.Feed[K], *croftv1.AttendResponse)) *watcher.Feed[K] {
	l := &listener{}
	feed := watcher.NewFeed[K](func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.listeners, l)
	})
	l.hear = func(event *croftv1.AttendResponse) { hear(feed, event) }
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners == nil {
		f.listeners = map[*listener]struct{}{}
	}
	f.listeners[l] = struct{}{}
	return feed
}

func (f *feeds) watch(changed func(*croftv1.AttendResponse) bool) watcher.Notify {
	feed := listen(f, func(feed *watcher.Feed[struct{}], event *croftv1.AttendResponse) {
		if changed(event) {
			feed.Send()
		}
	})
	feed.SendAll()
	return feed
}

// watchContainers returns a watcher that has had no first event yet.
func (f *feeds) watchContainers(kind machine.ContainerType) *watcher.Feed[machine.ID] {
	return listen(f, func(feed *watcher.Feed[machine.ID], event *croftv1.AttendResponse) {
		ids := slices.DeleteFunc(text.As[machine.ID](event.GetContainers()), func(id machine.ID) bool { return id.Owner().ContainerType() != kind })
		if event.GetAllContainers() {
			feed.SendAll(ids...)
		} else if len(ids) > 0 {
			feed.Send(ids...)
		}
	})
}
