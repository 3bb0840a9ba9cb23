package presence_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
)

const (
	lag = 10 * time.Second

	// The tests' agent is a container's, whose id has slashes.
	agentID machine.ID       = "1/oci/0"
	subject presence.Subject = "m/1/oci/0"
)

func newTracker() (*presence.Tracker, *presence.Model) {
	tracker := presence.NewTracker(&uptime.Clock{})
	tracker.Lag = lag
	return tracker, tracker.Model("m")
}

func connectedTo(terms ...peer.Term) presence.PeerReports {
	return presence.PeerReports{Agents: map[presence.Subject][]peer.Term{subject: terms}, Live: terms}
}

func TestAnAgentIsConnectedUntilItsLastStreamEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		tracker, model := newTracker()
		assert.Equal(t, presence.Status{Awake: started}, model.Status(agentID))

		endFirst := model.Connect(agentID)
		endSecond := model.Connect(agentID)
		endFirst()
		endFirst()
		assert.True(t, tracker.IsLocal(subject))
		assert.Equal(t, []presence.Subject{subject}, tracker.LocalAgents())
		assert.Empty(t, tracker.RemoteAgents())
		assert.False(t, tracker.Model("other").Status(agentID).Connected)

		time.Sleep(time.Minute)
		endSecond()
		assert.Equal(t, presence.Status{Left: time.Now().Add(lag), Awake: started}, model.Status(agentID))
		assert.Empty(t, tracker.LocalAgents())
	})
}

func TestAnAgentIsReachedViaItsLatestControllerUnlessItIsLocal(t *testing.T) {
	tracker, model := newTracker()

	tracker.ApplyPeerReports(subject, connectedTo(7, 3))
	assert.True(t, model.Status(agentID).Connected)
	assert.Equal(t, peer.Term(3), model.Status(agentID).Via)
	assert.False(t, tracker.IsLocal(subject))
	assert.Equal(t, []presence.Subject{subject}, tracker.RemoteAgents())

	model.Connect(agentID)
	assert.Zero(t, model.Status(agentID).Via)
}

func TestAnAgentWhoseControllerIsLostHasNotLeft(t *testing.T) {
	for _, controllerLives := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			tracker, model := newTracker()
			tracker.ApplyPeerReports(subject, connectedTo(7))
			time.Sleep(time.Minute)

			var gone presence.PeerReports
			want := presence.Status{Awake: time.Now()}
			if controllerLives {
				gone.Live = []peer.Term{7}
				want = presence.Status{Left: time.Now().Add(lag), Awake: started}
			}
			tracker.ApplyPeerReports(subject, gone)
			assert.Equal(t, want, model.Status(agentID))

			time.Sleep(time.Minute)
			tracker.ApplyPeerReports(subject, gone)
			assert.Equal(t, want, model.Status(agentID), "the same report again changes nothing")
		})
	}
}

func TestOnlyAnAgentThatIsNotConnectedIsForgotten(t *testing.T) {
	tracker, model := newTracker()
	disconnect := model.Connect(agentID)
	model.Forget(agentID)
	assert.True(t, model.Status(agentID).Connected)

	disconnect()
	tracker.ApplyPeerReports(subject, presence.PeerReports{Removed: map[presence.Subject]bool{subject: true}})
	assert.Zero(t, model.Status(agentID).Left)

	model.Connect(agentID)
	tracker.Forget("m")
	assert.Empty(t, tracker.LocalAgents())
}

func TestEachHundredthConnectionInTheFirstTenMinutesProlongsASurge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, model := newTracker()
		connect := func(count int) {
			for range count {
				model.Connect(agentID)
			}
		}

		connect(99)
		assert.Zero(t, model.Status(agentID).Rush)

		time.Sleep(10*time.Minute - time.Nanosecond)
		connect(1)
		surge := time.Now()
		assert.Equal(t, surge, model.Status(agentID).Rush)

		time.Sleep(time.Nanosecond)
		connect(100)
		assert.Equal(t, surge, model.Status(agentID).Rush)
	})
}

func TestAfterAFreezeAllAgentsHaveToFindTheControllerAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock uptime.Clock
		model := presence.NewTracker(&clock).Model("m")
		running, freeze := context.WithTimeout(t.Context(), time.Minute)
		defer freeze()
		clock.Run(running)

		time.Sleep(time.Hour)

		assert.WithinDuration(t, time.Now(), model.Awake(), 0)
		assert.WithinDuration(t, time.Now(), model.Status(agentID).Awake, 0)
		assert.WithinDuration(t, time.Now(), model.Status(agentID).Rush, 0)
	})
}

func TestOnlyAModelsWatcherHearsOfRemoteAgents(t *testing.T) {
	tracker, model := newTracker()
	all := model.Watch()
	local := tracker.WatchLocal()

	tracker.ApplyPeerReports(subject, connectedTo(7))
	model.Connect("2")

	assert.Equal(t, []machine.ID{agentID, "2"}, (<-all.Changes()).Keys)
	assert.Equal(t, []presence.Subject{"m/2"}, (<-local.Changes()).Keys)
}
