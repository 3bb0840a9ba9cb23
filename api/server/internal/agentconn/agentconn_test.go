package agentconn

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
)

// The tests of package server run the streams, with real clients.

var (
	agentZero = AgentID{Model: "a-model", Machine: "0"}

	// sameIDInAnotherModel must never be taken for agentZero.
	sameIDInAnotherModel = AgentID{Model: "another-model", Machine: "0"}
)

func TestRequestsGoToAnAgentsNewestStream(t *testing.T) {
	hub := NewHub(Config{})
	older := hub.register(agentZero)
	newer := hub.register(agentZero)

	hub.unregister(agentZero, older)
	assert.Equal(t, newer, hub.inboxOf(agentZero))
	assert.Nil(t, hub.inboxOf(sameIDInAnotherModel))
	assert.Equal(t, 1, hub.Count())

	hub.unregister(agentZero, newer)
	assert.Zero(t, hub.Count())
}

func TestAnAgentIsAskedOnceAndHasALimitedTimeToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := NewHub(Config{})
		_, err := hub.WorkerReport(t.Context(), agentZero)
		require.EqualError(t, err, "the agent of machine 0 is not connected; its status says why")

		inbox := hub.register(agentZero)
		var asked int
		go func() {
			for range inbox {
				asked++
			}
		}()
		defer close(inbox)

		began := time.Now()
		_, err = hub.WorkerReport(t.Context(), agentZero)
		require.EqualError(t, err, "the agent of machine 0 does not answer")
		assert.Equal(t, transport.SilenceTimeout, time.Since(began))
		synctest.Wait()
		assert.Equal(t, 1, asked)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = hub.WorkerReport(ctx, agentZero)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestEachReportGoesOnceToWhoeverAskedForIt(t *testing.T) {
	s := &session{pendingReports: map[uint64]chan<- *croftv1.Worker{}}
	first := make(chan *croftv1.Worker, 1)
	second := make(chan *croftv1.Worker, 1)
	s.encodeRequest(request{report: first})
	id := s.encodeRequest(request{report: second}).GetReportId()

	s.deliverReport(&croftv1.AttendRequest{})
	for range 2 {
		s.deliverReport(&croftv1.AttendRequest{ReportId: id, Report: &croftv1.Worker{Name: "second"}})
	}
	assert.Empty(t, first)
	assert.Equal(t, "second", (<-second).GetName())
}

func TestOnlyItsOwnAgentClaimsATunnelAndOnlyOnce(t *testing.T) {
	tunnels := newTunnelSet()
	added := &tunnel{}
	id, err := tunnels.add(agentZero, added)
	require.NoError(t, err)
	require.NotZero(t, id)

	_, err = tunnels.take(sameIDInAnotherModel, id)
	require.ErrorIs(t, err, errors.NotFound)
	claimed, err := tunnels.take(agentZero, id)
	require.NoError(t, err)
	assert.Same(t, added, claimed)
	_, err = tunnels.take(agentZero, id)
	require.ErrorIs(t, err, errors.NotFound)

	tunnels.remove(agentZero, id)
	assert.Empty(t, tunnels.byAgent)
}

func TestEachAgentHasALimitOfTunnels(t *testing.T) {
	tunnels := newTunnelSet()
	var last tunnelID
	for range MaxTunnels {
		var err error
		last, err = tunnels.add(agentZero, &tunnel{})
		require.NoError(t, err)
	}
	_, err := tunnels.add(agentZero, &tunnel{})
	require.EqualError(t, err, "machine 0 already has 128 connections, which is the most")
	_, err = tunnels.add(sameIDInAnotherModel, &tunnel{})
	require.NoError(t, err)

	tunnels.remove(agentZero, last)
	_, err = tunnels.add(agentZero, &tunnel{})
	require.NoError(t, err)
}
