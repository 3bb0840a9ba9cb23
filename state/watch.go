package state

import (
	"context"
	"maps"
	"sync"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// A topic is something that can be watched.
type topic struct {
	kind  topicKind
	model model.UUID
	scope string
}

// The change log has these numbers, so a new kind goes at the end.
type topicKind int

const (
	modelsTopic     topicKind = iota // which models there are, and who holds each
	modelTopic                       // a model, its cloud and its credential
	poolsTopic                       // the pools of a model, and how their machines stand
	ledgerTopic                      // the ledger of a model, and the outcome of its sweeps
	machinesTopic                    // the machines of a model
	ownedTopic                       // the machines of one owner
	containersTopic                  // the containers on one host
	selfTopic                        // one machine, and which containers it has
	outputTopic                      // the log of one machine
	requestsTopic                    // the requests for a sweep on one host, or on the cloud
	queueTopic                       // the jobs that are pending, and those that are to stop
	leasesTopic                      // the jobs that are running, and their time-outs
	jobTopic                         // one job, and its log
	tokensTopic                      // which tokens and sessions there are
	peersTopic                       // which controllers there are
	presenceTopic                    // who is connected to each
	binariesTopic                    // the agents that users added
	startsTopic                      // the machines of a model that have become ready
)

// notify tells the watchers of a topic, if the transaction commits.
func (t *tx) notify(about topic, keys ...string) {
	t.notices[about] = append(t.notices[about], keys...)
}

// A hub hands the notices of each transaction to the watchers.
type hub struct {
	mu          sync.Mutex
	subscribers map[topic]map[*subscriber]struct{}
}

type subscriber struct {
	topics []topic
	send   func(keys []string)

	// sendAll sends a first event.
	sendAll func(context.Context) error
}

func (h *hub) subscribe(s *subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[topic]map[*subscriber]struct{}{}
	}
	for _, about := range s.topics {
		if h.subscribers[about] == nil {
			h.subscribers[about] = map[*subscriber]struct{}{}
		}
		h.subscribers[about][s] = struct{}{}
	}
}

func (h *hub) unsubscribe(s *subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, about := range s.topics {
		delete(h.subscribers[about], s)
		if len(h.subscribers[about]) == 0 {
			delete(h.subscribers, about)
		}
	}
}

func (h *hub) publish(notices map[topic][]string) {
	if len(notices) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for about, keys := range notices {
		for s := range h.subscribers[about] {
			s.send(keys)
		}
	}
}

// resend gives every watcher a first event again.
func (h *hub) resend(ctx context.Context) error {
	all := map[*subscriber]struct{}{}
	h.mu.Lock()
	for _, subscribers := range h.subscribers {
		maps.Copy(all, subscribers)
	}
	h.mu.Unlock()
	for s := range all {
		if err := s.sendAll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// watchKeys starts a watcher whose first event is the result of a query. It
// subscribes before it reads, so that no change falls between the two.
func watchKeys[K ~string](ctx context.Context, st *State, about topic, query string, args ...any) (watcher.Watcher[K], error) {
	s := &subscriber{topics: []topic{about}}
	feed := watcher.NewFeed[K](func() { st.hub.unsubscribe(s) })
	s.send = func(keys []string) { feed.Send(text.As[K](keys)...) }
	var sending sync.Mutex // so that an older list never follows a newer
	s.sendAll = func(ctx context.Context) error {
		sending.Lock()
		defer sending.Unlock()
		feed.Hold()
		current, err := reads(ctx, st, func(t *tx) ([]K, error) { return column[K](t, query, args...) })
		if err == nil {
			feed.SendAll(current...)
		}
		return err
	}
	st.hub.subscribe(s)
	if err := s.sendAll(ctx); err != nil {
		feed.Kill()
		_ = feed.Wait()
		return nil, err
	}
	return feed, nil
}

func (st *State) watch(topics ...topic) watcher.Notify {
	s := &subscriber{topics: topics}
	feed := watcher.NewFeed[struct{}](func() { st.hub.unsubscribe(s) })
	s.send = func([]string) { feed.Send() }
	s.sendAll = func(context.Context) error {
		feed.SendAll()
		return nil
	}
	st.hub.subscribe(s)
	feed.SendAll()
	return feed
}

// WatchModels watches which models there are.
func (st *State) WatchModels(ctx context.Context) (watcher.Watcher[model.UUID], error) {
	return watchKeys[model.UUID](ctx, st, topic{kind: modelsTopic}, `SELECT uuid FROM models WHERE name IS NOT NULL`)
}

// WatchSettings watches the model itself, with its config, cloud and credential.
func (m *Model) WatchSettings() watcher.Notify {
	return m.st.watch(m.topic(modelTopic, ""))
}

// WatchSummary watches all that Summary returns.
func (m *Model) WatchSummary() watcher.Notify {
	return m.st.watch(m.topic(modelTopic, ""), m.topic(poolsTopic, ""), m.topic(ledgerTopic, ""))
}

// WatchPools watches the pools, and how their machines stand.
func (m *Model) WatchPools(ctx context.Context) (watcher.Watcher[string], error) {
	return watchKeys[string](ctx, m.st, m.topic(poolsTopic, ""), `SELECT name FROM pools WHERE model = $1`, m.uuid)
}

// WatchMachines watches every machine and container of the model.
func (m *Model) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return watchKeys[machine.ID](ctx, m.st, m.topic(machinesTopic, ""), `SELECT id FROM machines WHERE model = $1`, m.uuid)
}

func (m *Model) topic(kind topicKind, scope string) topic {
	return topic{kind: kind, model: m.uuid, scope: scope}
}
