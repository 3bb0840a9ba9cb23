package server

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/bidi"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/presence"
)

type executorStream = connect.BidiStream[croftv1.ServeRequest, croftv1.ServeResponse]

// Serve holds an executor's standing stream. The executor sends its offer as each heartbeat. The
// controller sends a notification whenever the executor should try to claim a job, or stop one.
func (s executorService) Serve(ctx context.Context, stream *executorStream) error {
	queue := s.state.WatchQueue()
	defer queue.Kill()
	session := &executorSession{server: s.Server, stream: stream, presence: s.config.Executors.Attend()}
	defer session.presence.Leave()

	received := make(chan *croftv1.ServeRequest)
	go bidi.ReceiveInto(ctx, stream, received)
	heartbeat := time.NewTicker(transport.HeartbeatInterval)
	defer heartbeat.Stop()
	var silence bidi.SilenceCounter

	for {
		select {
		case <-ctx.Done():
			return ctx.Err()

		case <-heartbeat.C:
			silence.Tick()
			if silence.TimedOut() {
				return errors.Timeoutf("the executor's heartbeat")
			}

		case message, open := <-received:
			if !open {
				return nil
			}
			silence.Reset()
			if err := session.takeOffer(ctx, message.GetOffer()); err != nil {
				return err
			}

		case <-queue.Changes():
			if err := session.notify(ctx); err != nil {
				return err
			}
		}
	}
}

// An executorSession is the state of one executor's stream. Only the stream's handler uses it.
type executorSession struct {
	server   *Server
	stream   *executorStream
	presence *presence.ExecutorStream

	// executor is as its latest offer describes it. Its Run, which identifies one process of the
	// executor, is empty until the first offer.
	executor job.Executor

	// sentAddresses are the controllers' addresses as the executor was last told them.
	sentAddresses []string
}

// takeOffer records an offer, and notifies the executor if that could make a difference.
func (e *executorSession) takeOffer(ctx context.Context, offer *croftv1.Offer) error {
	executor, err := callingExecutor(ctx, offer)
	if err != nil {
		return err
	}
	previous := e.executor
	isNewProcess := executor.Run != previous.Run
	if isNewProcess {
		if err := e.server.state.NoteExecutorConnected(ctx, executor); err != nil {
			return err
		}
	}
	e.executor = executor
	e.presence.NoteHeartbeat(executor)

	enginesChanged := !slices.Equal(executor.Engines, previous.Engines)
	addressesChanged := !slices.Equal(e.sentAddresses, e.failoverAddresses())
	// An executor with a broken sandbox may have left a job to another executor, which has gone
	// since. So it is made to look again at each heartbeat.
	sandboxWasBroken := previous.SandboxError != ""
	if isNewProcess || enginesChanged || addressesChanged || sandboxWasBroken {
		return e.notify(ctx)
	}
	return nil
}

// notify sends a notification. Before the first offer it does nothing, since that offer brings one.
func (e *executorSession) notify(ctx context.Context) error {
	if e.executor.Run == "" {
		return nil
	}
	notification, err := e.server.state.NotificationFor(ctx, e.executor.ID())
	if err != nil {
		return errors.Trace(err)
	}
	e.sentAddresses = e.failoverAddresses()
	response := jobwire.EncodeNotification(notification)
	response.Addresses = e.sentAddresses
	return errors.Trace(e.stream.Send(response))
}

// failoverAddresses returns nil for a built-in executor, which stays with its own controller.
func (e *executorSession) failoverAddresses() []string {
	if e.executor.Name == access.BuiltInName {
		return nil
	}
	return e.server.failoverAddresses()
}
