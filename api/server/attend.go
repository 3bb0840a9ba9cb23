package server

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/text"
)

type attendStream = connect.BidiStream[croftv1.AttendRequest, croftv1.AttendResponse]

func (s agentService) Attend(ctx context.Context, stream *attendStream) error {
	caller := callingAgent(ctx)
	self, settings := caller.WatchSelf(), caller.WatchSettings()
	defer stop(self, settings)
	containers, err := caller.WatchContainers(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	defer stop(containers)

	line, hangUp := s.agents.connect(agentName{model: caller.Model().UUID(), id: caller.ID()})
	defer hangUp()
	defer s.config.Presence.Model(caller.Model().UUID()).Connect(caller.ID())()

	// The reader ends with the request, which ends when this returns.
	heard := make(chan *croftv1.AttendRequest)
	go receive(ctx, stream, heard)

	heartbeat := time.NewTicker(transport.Heartbeat)
	defer heartbeat.Stop()
	var silentBeats time.Duration
	var reportID uint64
	reports := map[uint64]chan<- *croftv1.Worker{}
	var told []string
	for {
		event := &croftv1.AttendResponse{}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case message, ok := <-heard:
			silentBeats = 0
			if !ok {
				return nil
			}
			if answer, asked := reports[message.GetReportId()]; asked {
				delete(reports, message.GetReportId())
				answer <- message.GetReport()
			}
			continue
		case <-heartbeat.C:
			// Beats are counted, so that a controller that was frozen blames nobody.
			silentBeats++
			if silentBeats*transport.Heartbeat > transport.Silence {
				return errors.Timeoutf("the agent's heartbeat")
			}
		case <-self.Changes():
			// A credential dies with its token, and takes the stream with it.
			if err := caller.Check(ctx); err != nil {
				return errors.Trace(err)
			}
			event.SelfChanged = true
		case <-settings.Changes():
			event.SettingsChanged = true
		case changed := <-containers.Changes():
			event.Containers, event.AllContainers = text.Strings(changed.Keys), changed.Full
		case asked := <-line:
			if event.ExecId = asked.exec; asked.report != nil {
				reportID++
				reports[reportID], event.ReportId = asked.report, reportID
			}
		}
		if addresses := s.config.Reach().For(caller.ID()).Addresses; !slices.Equal(addresses, told) {
			event.Addresses, told = addresses, addresses
		}
		if err := stream.Send(event); err != nil {
			return errors.Trace(err)
		}
	}
}

func receive[Request, Response any](ctx context.Context, stream *connect.BidiStream[Request, Response], heard chan<- *Request) {
	defer close(heard)
	for {
		message, err := stream.Receive()
		if err != nil {
			return
		}
		select {
		case heard <- message:
		case <-ctx.Done():
			return
		}
	}
}

func stop(watchers ...worker.Worker) {
	for _, w := range watchers {
		_ = worker.Stop(w) // a watcher has no error to end with
	}
}
