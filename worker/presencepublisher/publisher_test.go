package presencepublisher_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/presencepublisher"
)

// peers stands for the other controllers: it takes updates, and gives the reports that the test
// sends.
type peers struct {
	updates chan presence.Update
	changes *watcher.Feed[presence.Subject]
	reports chan presence.PeerReports
}

func (p peers) Announce(_ context.Context, update presence.Update) error {
	p.updates <- update
	return nil
}

func (p peers) WatchPeerReports(context.Context) (watcher.Watcher[presence.Subject], error) {
	return p.changes, nil
}

func (p peers) PeerReports(context.Context, []presence.Subject) (presence.PeerReports, error) {
	return <-p.reports, nil
}

// takeUpdates returns all that the publisher has announced since the last call.
func (p peers) takeUpdates() []presence.Update {
	synctest.Wait()
	var updates []presence.Update
	for len(p.updates) > 0 {
		updates = append(updates, <-p.updates)
	}
	return updates
}

func startPublisher(t *testing.T, agents *presence.Tracker, executors *presence.Executors) peers {
	t.Helper()
	others := peers{
		updates: make(chan presence.Update, 10),
		changes: watcher.NewFeed[presence.Subject](func() {}),
		reports: make(chan presence.PeerReports),
	}
	config := presencepublisher.Config{Backend: others, Agents: agents, Executors: executors}
	publisher, err := presencepublisher.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, worker.Stop(publisher)) })
	return others
}

func TestAllIsAnnouncedAtFirstAndThenOnlyChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agents := presence.NewTracker(&uptime.Clock{})
		executors := &presence.Executors{}
		disconnect := agents.Model("m").Connect("1")

		others := startPublisher(t, agents, executors)
		assert.Contains(t, others.takeUpdates(),
			presence.Update{Agents: map[presence.Subject]bool{"m/1": true}, Executors: []job.Executor{}, Full: true})

		disconnect()
		assert.Equal(t, []presence.Update{{Agents: map[presence.Subject]bool{"m/1": false}}}, others.takeUpdates())

		stream := executors.Attend()
		stream.NoteHeartbeat(job.Executor{Name: "lab"})
		assert.Equal(t,
			[]presence.Update{{Agents: map[presence.Subject]bool{}, Executors: []job.Executor{{Name: "lab"}}}},
			others.takeUpdates())

		stream.NoteHeartbeat(job.Executor{Name: "lab"})
		assert.Empty(t, others.takeUpdates())
	})
}

func TestWhoeverAFullEventLacksHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agents := presence.NewTracker(&uptime.Clock{})
		executors := &presence.Executors{}
		others := startPublisher(t, agents, executors)

		others.changes.SendAll("m/1")
		others.reports <- presence.PeerReports{
			Agents:    map[presence.Subject][]peer.Term{"m/1": {7}},
			Executors: []job.Executor{{Name: "lab"}},
		}
		synctest.Wait()
		assert.True(t, agents.Model("m").Status("1").Connected)
		assert.Len(t, executors.Connected(), 1)

		others.changes.SendAll()
		others.reports <- presence.PeerReports{}
		synctest.Wait()
		assert.False(t, agents.Model("m").Status("1").Connected)
		assert.Empty(t, executors.Connected())
	})
}
