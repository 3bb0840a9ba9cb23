package agentmonitor_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/agentmonitor"
)

func TestAMonitorNeedsABackend(t *testing.T) {
	_, err := agentmonitor.New(agentmonitor.Config{Presence: &presence.Model{}})
	assert.ErrorIs(t, err, errors.NotValid)
}

func TestAnAgentThatStaysAwayIsMarkedDown(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		h.Pass(time.Minute)

		h.StopAgent(h.Machine("0").Instance.ID)
		h.Pass(4 * time.Second)
		assert.Equal(t, machine.AgentStarted, h.Machine("0").Agent.Status)

		h.Pass(2 * time.Second)
		assert.Equal(t, machine.AgentDown, h.Machine("0").Agent.Status)
	})
}

func TestANewTimeoutMovesTheDeadlinesThatAreSet(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		assert.Equal(t, machine.AgentPending, h.Machine("0").Agent.Status)

		h.Set("agent-start-timeout=1m")
		h.Pass(time.Second)
		assert.Equal(t, machine.AgentFailed, h.Machine("0").Agent.Status)
	})
}
