package server

import (
	"context"
	"math"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

func (s jobService) ListJobs(ctx context.Context, r *croftv1.ListJobsRequest) (*croftv1.ListJobsResponse, error) {
	limit, err := parseLimit(r.GetLimit(), state.MaxBatch)
	if err != nil {
		return nil, err
	}
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	jobs, err := m.Jobs(ctx, r.GetStack(), limit)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListJobsResponse{Jobs: wire.Each(jobs, s.encodeJob)}, nil
}

func (s jobService) GetJob(ctx context.Context, r *croftv1.GetJobRequest) (*croftv1.GetJobResponse, error) {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return nil, err
	}
	found, plan, err := s.state.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	settingChanges, err := s.state.SettingChanges(ctx, id)
	if err != nil {
		return nil, err
	}

	encoded := s.encodeJob(found)
	encoded.Diff = &plan.Diff
	encoded.PlanText = wire.Optional(plan.Text)
	encoded.SettingChanges = wire.Each(settingChanges, jobwire.EncodeSettingChange)
	return &croftv1.GetJobResponse{Job: encoded}, nil
}

func (s jobService) GetJobPlan(ctx context.Context, r *croftv1.GetJobPlanRequest) (*croftv1.GetJobPlanResponse, error) {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return nil, err
	}
	plan, err := s.state.PlanJSON(ctx, id)
	if err != nil {
		return nil, err
	}
	// A plan has secrets, so the audit entry is written although nothing has changed.
	if err := s.state.AuditRead(ctx); err != nil {
		return nil, err
	}
	return &croftv1.GetJobPlanResponse{Json: plan}, nil
}

// WatchJob sends a job whenever it looks different, and each line of its log once.
func (s jobService) WatchJob(
	ctx context.Context, r *croftv1.WatchJobRequest, stream *connect.ServerStream[croftv1.WatchJobResponse],
) error {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return err
	}
	jobChanges := s.state.WatchJob(id)
	defer jobChanges.Kill()
	executorChanges := s.config.Executors.Watch()
	defer executorChanges.Kill()

	// linesSeen is how many lines of the log the client has, or does not want.
	linesSeen := max(0, int(r.GetAfter()))
	if r.GetWithoutLog() {
		linesSeen = math.MaxInt32
	}

	var lastSent *croftv1.Job
	sendIfNew := func(j job.Job, lines []job.Line) error {
		encoded := s.encodeJob(j)
		if len(lines) == 0 && proto.Equal(encoded, lastSent) {
			return nil
		}
		lastSent = encoded
		response := &croftv1.WatchJobResponse{Job: encoded, Lines: wire.Each(lines, jobwire.EncodeJobLogLine)}
		return errors.Trace(stream.Send(response))
	}

	for {
		page, err := s.state.JobLog(ctx, id, linesSeen)
		if err != nil {
			return err
		}
		if err := sendIfNew(page.Job, page.Lines); err != nil {
			return err
		}
		linesSeen += len(page.Lines)
		if page.More {
			continue
		}
		if r.GetOnce() || page.Job.Status.Final() {
			return nil
		}

		for jobChanged := false; !jobChanged; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-jobChanges.Changes():
				jobChanged = true
			case <-executorChanges.Changes():
				// Only what the job waits for can have changed, and that needs no read.
				if err := sendIfNew(page.Job, nil); err != nil {
					return err
				}
			}
		}
	}
}

func (s jobService) CancelJob(ctx context.Context, r *croftv1.CancelJobRequest) (*croftv1.CancelJobResponse, error) {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return nil, err
	}
	stop := job.Interrupt
	if r.GetForce() {
		stop = job.Kill
	}
	cancelled, err := s.state.CancelJob(ctx, id, stop, auth.Token(ctx).Name)
	if err != nil {
		return nil, err
	}
	return &croftv1.CancelJobResponse{Job: s.encodeJob(cancelled)}, nil
}

func (s jobService) ApproveJob(ctx context.Context, r *croftv1.ApproveJobRequest) (*croftv1.ApproveJobResponse, error) {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return nil, err
	}
	approved, err := s.state.ApproveJob(ctx, id, auth.Token(ctx).Name)
	if err != nil {
		return nil, err
	}
	return &croftv1.ApproveJobResponse{Job: s.encodeJob(approved)}, nil
}

func (s jobService) DiscardJob(ctx context.Context, r *croftv1.DiscardJobRequest) (*croftv1.DiscardJobResponse, error) {
	id, err := parseJobID(r.GetId())
	if err != nil {
		return nil, err
	}
	discarded, err := s.state.DiscardJob(ctx, id, auth.Token(ctx).Name)
	if err != nil {
		return nil, err
	}
	return &croftv1.DiscardJobResponse{Job: s.encodeJob(discarded)}, nil
}

func (s jobService) ListExecutors(
	context.Context, *croftv1.ListExecutorsRequest,
) (*croftv1.ListExecutorsResponse, error) {
	return &croftv1.ListExecutorsResponse{Executors: wire.Each(s.config.Executors.Connected(), encodeExecutor)}, nil
}

func encodeExecutor(executor job.Executor) *croftv1.Executor {
	return &croftv1.Executor{
		Id:    string(executor.ID()),
		Name:  executor.Name,
		Tags:  executor.Tags,
		Offer: jobwire.EncodeOffer(executor.Offer),
	}
}

// encodeJob converts a job's record, with a message that says what the job is waiting for.
func (s jobService) encodeJob(j job.Job) *croftv1.Job {
	encoded := jobwire.EncodeJob(j)
	encoded.Message = s.explainWait(j)
	return encoded
}

// explainWait returns "" for a job that has ended, or is simply running.
func (s jobService) explainWait(j job.Job) string {
	executorIsConnected, _ := s.config.Executors.Lookup(j.Executor, j.ID)
	switch {
	case j.Status == job.Pending:
		return job.WhyPending(j, s.config.Executors.Connected())
	case j.Status.Final():
		return ""
	case j.Joining:
		return "waiting for the agents of its machines, for at most agent-start-timeout"
	case !executorIsConnected:
		return "its executor is not connected; waiting for at most job-lost-timeout"
	case j.Stop == job.Interrupt:
		return "waiting for the engine to stop; kill it with: croft job cancel --force " + j.ID.String()
	}
	return ""
}
