package server

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
)

type executorService struct{ *Server }

func callingExecutor(ctx context.Context, o *croftv1.Offer) (job.Executor, error) {
	token := callingToken(ctx)
	offer, err := wire.DecodeOffer(o)
	return job.Executor{Name: token.Name, Tags: token.Tags, Offer: offer}, invalid(err)
}

func (s executorService) Serve(ctx context.Context, stream *connect.BidiStream[croftv1.ServeRequest, croftv1.ServeResponse]) error {
	queue, attendance := s.config.State.WatchQueue(), s.config.Executors.Attend()
	defer stop(queue)
	defer attendance.Leave()

	// The reader ends with the request, which ends when this returns.
	heard := make(chan *croftv1.ServeRequest)
	go receive(ctx, stream, heard)

	heartbeat := time.NewTicker(transport.Heartbeat)
	defer heartbeat.Stop()
	var silentBeats time.Duration
	var self job.Executor
	var told []string
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-heartbeat.C:
			if silentBeats++; silentBeats*transport.Heartbeat > transport.Silence {
				return errors.Timeoutf("the executor's heartbeat")
			}
			continue
		case message, ok := <-heard:
			if !ok {
				return nil
			}
			was := self
			var err error
			if self, err = callingExecutor(ctx, message.GetOffer()); err == nil && was.Run != self.Run {
				err = s.config.State.Greet(ctx, self)
			}
			if err != nil {
				return err
			}
			silentBeats = 0
			attendance.Hear(self)
			// One with a broken sandbox may have left a job to an executor that has gone since, so it looks again each time.
			unchanged := was.Run == self.Run && slices.Equal(was.Engines, self.Engines) && was.SandboxError == ""
			if unchanged && slices.Equal(told, s.executorsAddresses(self)) {
				continue
			}
		case <-queue.Changes():
			if self.Run == "" {
				continue
			}
		}
		news, err := s.config.State.News(ctx, self.ID())
		if err == nil {
			response := wire.EncodeNotification(news)
			told = s.executorsAddresses(self)
			response.Addresses = told
			err = stream.Send(response)
		}
		if err != nil {
			return errors.Trace(err)
		}
	}
}

// executorsAddresses are none where there is nothing to fail over to. A built-in executor
// stays with its own controller, on loopback.
func (s *Server) executorsAddresses(e job.Executor) []string {
	if reach := s.config.Reach(); len(reach.Peers) > 1 && e.Name != access.BuiltInName {
		return reach.Addresses
	}
	return nil
}

func (s executorService) Claim(ctx context.Context, r *croftv1.ClaimRequest) (*croftv1.ClaimResponse, error) {
	self, err := callingExecutor(ctx, r.GetOffer())
	if err != nil {
		return nil, err
	}
	connected := s.config.Executors.Connected()
	order, err := s.config.State.Claim(ctx, self, r.GetSecret(), connected...)
	switch {
	case err != nil:
		return nil, err
	case order != nil:
		return &croftv1.ClaimResponse{Order: wire.EncodeOrder(order)}, nil
	case self.Sandbox:
		// It may have had to leave a job for its sandbox alone.
		return &croftv1.ClaimResponse{}, s.config.State.FailUndecidedJobs(ctx, connected)
	}
	return &croftv1.ClaimResponse{}, nil
}

type deliveryService struct{ *Server }

func (deliveryService) BeginApply(ctx context.Context, r *croftv1.BeginApplyRequest) (*croftv1.BeginApplyResponse, error) {
	intent := job.ApplyIntent{
		Engine: wire.DecodeEngine(r.GetEngine()), Changes: wire.DecodeChanges(r.GetChanges()),
		Machines: map[string]instance.ID{}, ReadsWorkspace: r.GetReadsWorkspace(),
	}
	for key, id := range r.GetMachines() {
		intent.Machines[key] = instance.ID(id)
	}
	return &croftv1.BeginApplyResponse{}, callingJob(ctx).BeginApply(ctx, intent)
}

func (s deliveryService) Report(ctx context.Context, r *croftv1.ReportRequest) (*croftv1.ReportResponse, error) {
	report, err := wire.DecodeJobReport(r)
	if err != nil {
		return nil, invalid(err)
	}
	delivery := callingJob(ctx)
	if result := report.Result; result != nil && result.Module != nil && s.config.InspectTemplate != nil {
		module, err := delivery.CompleteModule(ctx, *result.Module, s.config.InspectTemplate)
		if err != nil {
			return nil, err
		}
		result.Module = &module
	}
	how, err := delivery.Report(ctx, report)
	return &croftv1.ReportResponse{Interrupt: how == job.Interrupt, Kill: how == job.Kill}, err
}
