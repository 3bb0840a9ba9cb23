// Package agentconn serves the connections of machine agents: their joining, their standing
// streams, and the tunnels through which users reach them.
//
// Begin with Hub. An agent first joins (join.go), and then holds one stream (attend.go). To run a
// user's command, the controller asks the agent on that stream to open another, and connects that
// to the user's own (tunnel.go).
package agentconn

import (
	"context"
	"sync"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

// AgentID names one agent among those of all models.
type AgentID struct {
	Model   model.UUID
	Machine machine.ID
}

func idOf(agent *state.Agent) AgentID {
	return AgentID{Model: agent.Model().UUID(), Machine: agent.ID()}
}

// Config is what a Hub needs.
type Config struct {
	State *state.State

	// Presence is told when an agent connects and leaves.
	Presence *presence.Tracker

	// Discovery returns the addresses of all controllers, which agents are kept informed of.
	Discovery func() peer.Discovery
}

// Hub knows the agents that are connected to this controller, and takes requests to them.
type Hub struct {
	config  Config
	tunnels *tunnelSet

	mu sync.Mutex

	// inboxes has, for each connected agent, the channel that the handler of its stream reads.
	inboxes map[AgentID]chan request
}

// A request is for an agent, and has exactly one of its fields set.
type request struct {
	// tunnelID asks the agent to open a stream for that tunnel.
	tunnelID tunnelID

	// report asks for the tree of the agent's workers, and takes the answer. It must have room for
	// that, so that the agent's stream never waits for a user who has left.
	report chan<- *croftv1.Worker
}

// NewHub returns a hub to which no agent is connected.
func NewHub(config Config) *Hub {
	return &Hub{config: config, tunnels: newTunnelSet(), inboxes: map[AgentID]chan request{}}
}

// Count returns how many agents are connected.
func (h *Hub) Count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.inboxes)
}

// WorkerReport asks a connected agent for the tree of its workers.
func (h *Hub) WorkerReport(ctx context.Context, id AgentID) (*croftv1.Worker, error) {
	answer := make(chan *croftv1.Worker, 1)
	return ask(ctx, h, id, request{report: answer}, answer)
}

// register returns the inbox for an agent's new stream. Requests then go to that stream, even if an
// older one has not been found dead yet.
func (h *Hub) register(id AgentID) chan request {
	h.mu.Lock()
	defer h.mu.Unlock()
	inbox := make(chan request)
	h.inboxes[id] = inbox
	return inbox
}

// unregister forgets an inbox, unless that of a newer stream has taken its place.
func (h *Hub) unregister(id AgentID, inbox chan request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.inboxes[id] == inbox {
		delete(h.inboxes, id)
	}
}

// inboxOf returns nil for an agent that is not connected.
func (h *Hub) inboxOf(id AgentID) chan request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inboxes[id]
}

// ask sends an agent a request, and returns the first value from answers. One timeout covers both.
func ask[Answer any](
	ctx context.Context, h *Hub, id AgentID, asked request, answers <-chan *Answer,
) (*Answer, error) {
	inbox := h.inboxOf(id)
	if inbox == nil {
		return nil, apierror.Conflictf("the agent of machine %s is not connected; its status says why", id.Machine)
	}

	timeout := time.After(transport.SilenceTimeout)
	for {
		select {
		case inbox <- asked:
			inbox = nil // A nil channel is never ready, so the request is sent only once.
		case answer := <-answers:
			return answer, nil
		case <-timeout:
			return nil, apierror.Conflictf("the agent of machine %s does not answer", id.Machine)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
