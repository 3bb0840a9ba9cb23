package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

// PlanStack queues a job that makes a plan, and saves it.
func (s stackService) PlanStack(ctx context.Context, r *croftv1.PlanStackRequest) (*croftv1.PlanStackResponse, error) {
	id, err := s.queueJob(ctx, job.Plan, r)
	if err != nil {
		return nil, err
	}
	return &croftv1.PlanStackResponse{Job: id.String()}, nil
}

// ApplyStack queues a job that makes a plan, and applies it at once.
func (s stackService) ApplyStack(
	ctx context.Context, r *croftv1.ApplyStackRequest,
) (*croftv1.ApplyStackResponse, error) {
	id, err := s.queueJob(ctx, job.Apply, r)
	if err != nil {
		return nil, err
	}
	return &croftv1.ApplyStackResponse{Job: id.String()}, nil
}

// A planningRequest asks for a job that makes a plan of its own.
type planningRequest interface {
	stackRequest
	GetRequestId() string
	GetOptions() *croftv1.PlanOptions
	GetEdit() *croftv1.StackEdit
}

func (s stackService) queueJob(ctx context.Context, kind job.Kind, r planningRequest) (job.ID, error) {
	edit, err := s.decodeStackEdit(r.GetEdit())
	if err != nil {
		return 0, err
	}
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return 0, err
	}
	return named.Queue(ctx, requestID(r), state.NewJob{
		Kind:    kind,
		Options: jobwire.DecodePlanOptions(r.GetOptions()),
		Edit:    edit,
		By:      auth.Token(ctx).Name,
	})
}

// ApplyPlan queues a job that applies the plan which an earlier job has saved.
func (s stackService) ApplyPlan(ctx context.Context, r *croftv1.ApplyPlanRequest) (*croftv1.ApplyPlanResponse, error) {
	planJob, err := parseJobID(r.GetPlanJob())
	if err != nil {
		return nil, err
	}
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	id, err := named.QueuePlan(ctx, requestID(r), planJob, auth.Token(ctx).Name)
	if err != nil {
		return nil, err
	}
	return &croftv1.ApplyPlanResponse{Job: id.String()}, nil
}

// UnlockStack breaks a user's lock, or gives up the lost job that holds a stack, so that another can run.
func (s stackService) UnlockStack(
	ctx context.Context, r *croftv1.UnlockStackRequest,
) (*croftv1.UnlockStackResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	ended, err := named.Unlock(ctx, s.config.Executors.Holds)
	if err != nil {
		return nil, err
	}
	return &croftv1.UnlockStackResponse{Job: ended.LostJob.String(), LockedBy: ended.Lock.By}, nil
}
