package agentconn

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/bidi"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state"
)

// AttendStream is an agent's one standing stream. In both directions, an empty message is a heartbeat.
type AttendStream = connect.BidiStream[croftv1.AttendRequest, croftv1.AttendResponse]

// Attend serves an agent's standing stream until that ends. Meanwhile the agent counts as connected,
// and is sent the events of its watchers and the requests of users.
func (h *Hub) Attend(ctx context.Context, agent *state.Agent, stream *AttendStream) error {
	self := agent.WatchSelf()
	defer self.Kill()
	settings := agent.WatchSettings()
	defer settings.Kill()
	containers, err := agent.WatchContainers(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	defer containers.Kill()

	id := idOf(agent)
	inbox := h.register(id)
	defer h.unregister(id, inbox)
	markAbsent := h.config.Presence.Model(id.Model).Connect(id.Machine)
	defer markAbsent()

	s := &session{
		hub:            h,
		agent:          agent,
		stream:         stream,
		self:           self,
		settings:       settings,
		containers:     containers,
		inbox:          inbox,
		pendingReports: map[uint64]chan<- *croftv1.Worker{},
	}
	return s.loop(ctx)
}

// A session is the state of one standing stream. Only the stream's handler uses it.
type session struct {
	hub    *Hub
	agent  *state.Agent
	stream *AttendStream

	// The watchers' first events tell a new stream's agent to read everything again.
	self       watcher.Notify
	settings   watcher.Notify
	containers watcher.Watcher[machine.ID]

	inbox <-chan request

	// pendingReports are the requests for a report that the agent has not answered, by their ids.
	pendingReports map[uint64]chan<- *croftv1.Worker
	lastReportID   uint64

	// sentAddresses are the controllers' addresses as the agent was last told them.
	sentAddresses []string
}

func (s *session) loop(ctx context.Context) error {
	received := make(chan *croftv1.AttendRequest)
	go bidi.ReceiveInto(ctx, s.stream, received)
	heartbeat := time.NewTicker(transport.HeartbeatInterval)
	defer heartbeat.Stop()
	var silence bidi.SilenceCounter

	for {
		var event *croftv1.AttendResponse
		select {
		case <-ctx.Done():
			return ctx.Err()

		case message, open := <-received:
			if !open {
				return nil
			}
			silence.Reset()
			s.deliverReport(message)
			continue

		case <-heartbeat.C:
			silence.Tick()
			if silence.TimedOut() {
				return errors.Timeoutf("the agent's heartbeat")
			}
			event = &croftv1.AttendResponse{}

		case <-s.self.Changes():
			// The change may be that the machine is gone, or is being started anew. The agent's
			// credential is then no longer good, and the stream must end with it.
			if err := s.agent.Check(ctx); err != nil {
				return errors.Trace(err)
			}
			event = &croftv1.AttendResponse{SelfChanged: true}

		case <-s.settings.Changes():
			event = &croftv1.AttendResponse{SettingsChanged: true}

		case changed := <-s.containers.Changes():
			event = &croftv1.AttendResponse{Containers: text.Strings(changed.Keys), AllContainers: changed.Full}

		case asked := <-s.inbox:
			event = s.encodeRequest(asked)
		}

		if err := s.send(event); err != nil {
			return errors.Trace(err)
		}
	}
}

// encodeRequest returns the event that takes a request to the agent. It records a request for a
// report as pending.
func (s *session) encodeRequest(asked request) *croftv1.AttendResponse {
	if asked.report == nil {
		return &croftv1.AttendResponse{ExecId: uint64(asked.tunnelID)}
	}
	s.lastReportID++
	s.pendingReports[s.lastReportID] = asked.report
	return &croftv1.AttendResponse{ReportId: s.lastReportID}
}

// deliverReport passes a report on to whoever asked for it. It ignores any other message.
func (s *session) deliverReport(message *croftv1.AttendRequest) {
	answer, isPending := s.pendingReports[message.GetReportId()]
	if !isPending {
		return
	}
	delete(s.pendingReports, message.GetReportId())
	answer <- message.GetReport()
}

// send sends an event. It adds the controllers' addresses, unless the agent has them already.
func (s *session) send(event *croftv1.AttendResponse) error {
	addresses := s.hub.config.Discovery().For(s.agent.ID()).Addresses
	if !slices.Equal(addresses, s.sentAddresses) {
		event.Addresses = addresses
		s.sentAddresses = addresses
	}
	return s.stream.Send(event)
}
