package server

import (
	"context"
	"math"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

type jobService struct{ *Server }

func parseJob(s string) (job.ID, error) {
	id, err := job.ParseID(s)
	return id, invalid(err)
}

// encode adds to a job's record what it waits for.
func (s jobService) encode(j job.Job) *croftv1.Job {
	out := wire.EncodeJob(j)
	switch connected, _ := s.config.Executors.Holding(j.Executor, j.ID); {
	case j.Status == job.Pending:
		out.Message = job.WhyPending(j, s.config.Executors.Connected())
	case j.Status.Final():
	case j.Joining:
		out.Message = "waiting for the agents of its machines, for at most agent-start-timeout"
	case !connected:
		out.Message = "its executor is not connected; waiting for at most job-lost-timeout"
	case j.Stop == job.Interrupt:
		out.Message = "waiting for the engine to stop; kill it with: croft job cancel --force " + j.ID.String()
	}
	return out
}

func (s jobService) ListJobs(ctx context.Context, r *croftv1.ListJobsRequest) (*croftv1.ListJobsResponse, error) {
	limit, err := parseLimit(r.GetLimit(), state.MaxBatch)
	if err != nil {
		return nil, err
	}
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	all, err := m.Jobs(ctx, r.GetStack(), limit)
	return &croftv1.ListJobsResponse{Jobs: wire.Each(all, s.encode)}, err
}

func (s jobService) GetJob(ctx context.Context, r *croftv1.GetJobRequest) (*croftv1.GetJobResponse, error) {
	id, err := parseJob(r.GetId())
	if err != nil {
		return nil, err
	}
	found, diff, err := s.config.State.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	changes, err := s.config.State.SettingChanges(ctx, id)
	if err != nil {
		return nil, err
	}
	out := s.encode(found)
	out.Diff = &diff
	out.SettingChanges = wire.Each(changes, wire.EncodeSettingChange)
	return &croftv1.GetJobResponse{Job: out}, nil
}

func (s jobService) GetJobPlan(ctx context.Context, r *croftv1.GetJobPlanRequest) (*croftv1.GetJobPlanResponse, error) {
	id, err := parseJob(r.GetId())
	if err != nil {
		return nil, err
	}
	plan, err := s.config.State.PlanJSON(ctx, id)
	if err == nil {
		err = s.config.State.Witness(ctx)
	}
	return &croftv1.GetJobPlanResponse{Json: plan}, err
}

func (s jobService) WatchJob(ctx context.Context, r *croftv1.WatchJobRequest, stream *connect.ServerStream[croftv1.WatchJobResponse]) error {
	id, err := parseJob(r.GetId())
	if err != nil {
		return err
	}
	changes, executors := s.config.State.WatchJob(id), s.config.Executors.Watch()
	defer stop(changes, executors)
	after := max(0, int(r.GetAfter()))
	if r.GetWithoutLog() {
		after = math.MaxInt32
	}
	var page state.Page
	var sent *croftv1.Job
	for read := true; ; {
		if read {
			if page, err = s.config.State.JobLog(ctx, id, after); err != nil {
				return err
			}
		}
		if now := s.encode(page.Job); len(page.Lines) > 0 || !proto.Equal(now, sent) {
			if err := stream.Send(&croftv1.WatchJobResponse{Job: now, Lines: wire.Each(page.Lines, wire.EncodeLine)}); err != nil {
				return errors.Trace(err)
			}
			sent, after, page.Lines = now, after+len(page.Lines), nil
		}
		if read = page.More; read {
			continue
		}
		if r.GetOnce() || page.Job.Status.Final() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case _, read = <-changes.Changes():
		case <-executors.Changes(): // only what the job waits for can have changed
		}
	}
}

func (s jobService) CancelJob(ctx context.Context, r *croftv1.CancelJobRequest) (*croftv1.CancelJobResponse, error) {
	id, err := parseJob(r.GetId())
	if err != nil {
		return nil, err
	}
	how := job.Interrupt
	if r.GetForce() {
		how = job.Kill
	}
	found, err := s.config.State.CancelJob(ctx, id, how, callingToken(ctx).Name)
	return &croftv1.CancelJobResponse{Job: s.encode(found)}, err
}

func (s jobService) ListExecutors(context.Context, *croftv1.ListExecutorsRequest) (*croftv1.ListExecutorsResponse, error) {
	return &croftv1.ListExecutorsResponse{Executors: wire.Each(s.config.Executors.Connected(), func(e job.Executor) *croftv1.Executor {
		return &croftv1.Executor{Id: string(e.ID()), Name: e.Name, Tags: e.Tags, Offer: wire.EncodeOffer(e.Offer)}
	})}, nil
}
