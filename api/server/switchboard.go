package server

import (
	"context"
	"sync"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

type agentName struct {
	model model.UUID
	id    machine.ID
}

// A line takes requests to an agent's stream.
type line chan request

// A request asks an agent to serve an exec, or for a report. That goes to a channel with room for one.
type request struct {
	exec   uint64
	report chan<- *croftv1.Worker
}

// The switchboard has a line to each connected agent.
type switchboard struct {
	mu    sync.Mutex
	lines map[agentName]line
}

func (b *switchboard) connect(name agentName) (l line, hangUp func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lines == nil {
		b.lines = map[agentName]line{}
	}
	l = make(line)
	b.lines[name] = l
	return l, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.lines[name] == l {
			delete(b.lines, name)
		}
	}
}

func (b *switchboard) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.lines)
}

// report asks an agent for the tree of its workers.
func (b *switchboard) report(ctx context.Context, name agentName) (*croftv1.Worker, error) {
	answer := make(chan *croftv1.Worker, 1)
	return ring(ctx, b, name, request{report: answer}, answer)
}

// ring sends an agent a request, and waits for its answer.
func ring[T any](ctx context.Context, b *switchboard, name agentName, r request, answers <-chan T) (none T, err error) {
	b.mu.Lock()
	l, connected := b.lines[name]
	b.mu.Unlock()
	if !connected {
		return none, conflictf("the agent of machine %s is not connected; its status says why", name.id)
	}
	for patience := time.After(transport.Silence); ; {
		select {
		case l <- r:
			l = nil
		case answer := <-answers:
			return answer, nil
		case <-patience:
			return none, conflictf("the agent of machine %s does not answer", name.id)
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
