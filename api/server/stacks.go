package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state"
)

type stackService struct{ *Server }

// A stackRequest is any request that names a stack.
type stackRequest interface {
	GetModel() string
	GetStack() string
}

func (s stackService) stack(ctx context.Context, r stackRequest) (*state.Stack, error) {
	m, err := s.model(ctx, r.GetModel())
	return m.Stack(r.GetStack()), err
}

// editing finds the stack that a request names, and checks the request's edit.
func (s stackService) editing(ctx context.Context, r stackRequest, e *croftv1.StackEdit) (*state.Stack, stack.Edit, error) {
	edit, err := wire.DecodeEdit(e)
	if err != nil {
		return nil, stack.Edit{}, invalid(err)
	}
	found, err := s.stack(ctx, r)
	return found, edit, err
}

func (s stackService) AddStack(ctx context.Context, r *croftv1.AddStackRequest) (*croftv1.AddStackResponse, error) {
	found, edit, err := s.editing(ctx, r, r.GetSettings())
	if err != nil {
		return nil, err
	}
	return &croftv1.AddStackResponse{}, found.Add(ctx, state.RequestID(r.GetRequestId()), edit)
}

func (s stackService) SetStack(ctx context.Context, r *croftv1.SetStackRequest) (*croftv1.SetStackResponse, error) {
	found, edit, err := s.editing(ctx, r, r.GetEdit())
	if err != nil {
		return nil, err
	}
	return &croftv1.SetStackResponse{}, found.Set(ctx, edit)
}

func (s stackService) ListStacks(ctx context.Context, r *croftv1.ListStacksRequest) (*croftv1.ListStacksResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	all, err := m.Stacks(ctx)
	return &croftv1.ListStacksResponse{Stacks: wire.Each(all, wire.EncodeStack)}, err
}

func (s stackService) GetStack(ctx context.Context, r *croftv1.GetStackRequest) (*croftv1.GetStackResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	detail, err := found.Detail(ctx)
	return wire.EncodeDetail(detail), err
}

func (s stackService) GetStackOutputs(ctx context.Context, r *croftv1.GetStackOutputsRequest) (*croftv1.GetStackOutputsResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	form := stack.Listed
	switch {
	case r.GetReveal() && callingToken(ctx).Role.Covers(access.Operator):
		form = stack.Revealed
	case r.GetReveal():
		form = stack.WholeOrHidden
	}
	outputs, err := found.Outputs(ctx, form)
	if err == nil && form == stack.Revealed {
		err = s.config.State.Witness(ctx)
	}
	return &croftv1.GetStackOutputsResponse{Outputs: wire.EncodeOutputs(outputs)}, err
}

func (s stackService) RemoveStack(ctx context.Context, r *croftv1.RemoveStackRequest) (*croftv1.RemoveStackResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	return &croftv1.RemoveStackResponse{}, found.Remove(ctx, r.GetForce())
}

// A jobRequest asks for a job that makes its own plan.
type jobRequest interface {
	stackRequest
	GetRequestId() string
	GetOptions() *croftv1.PlanOptions
	GetEdit() *croftv1.StackEdit
}

func (s stackService) queue(ctx context.Context, kind job.Kind, r jobRequest) (job.ID, error) {
	found, edit, err := s.editing(ctx, r, r.GetEdit())
	if err != nil {
		return 0, err
	}
	return found.Queue(ctx, state.RequestID(r.GetRequestId()), state.NewJob{
		Kind: kind, Options: wire.DecodeOptions(r.GetOptions()), Edit: edit, By: callingToken(ctx).Name,
	})
}

func (s stackService) PlanStack(ctx context.Context, r *croftv1.PlanStackRequest) (*croftv1.PlanStackResponse, error) {
	id, err := s.queue(ctx, job.Plan, r)
	return &croftv1.PlanStackResponse{Job: id.String()}, err
}

func (s stackService) ApplyStack(ctx context.Context, r *croftv1.ApplyStackRequest) (*croftv1.ApplyStackResponse, error) {
	id, err := s.queue(ctx, job.Apply, r)
	return &croftv1.ApplyStackResponse{Job: id.String()}, err
}

func (s stackService) ApplyPlan(ctx context.Context, r *croftv1.ApplyPlanRequest) (*croftv1.ApplyPlanResponse, error) {
	plan, err := parseJob(r.GetPlanJob())
	if err != nil {
		return nil, err
	}
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	id, err := found.QueuePlan(ctx, state.RequestID(r.GetRequestId()), plan, callingToken(ctx).Name)
	return &croftv1.ApplyPlanResponse{Job: id.String()}, err
}

func (s stackService) ListStates(ctx context.Context, r *croftv1.ListStatesRequest) (*croftv1.ListStatesResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	all, current, err := found.Versions(ctx)
	return &croftv1.ListStatesResponse{Versions: wire.Each(all, func(v stack.Version) *croftv1.StateVersion { return wire.EncodeVersion(v, current) })}, err
}

func (s stackService) PullState(ctx context.Context, r *croftv1.PullStateRequest) (*croftv1.PullStateResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	file, err := found.Pull(ctx, int(r.GetVersion()))
	if err == nil {
		err = s.config.State.Witness(ctx)
	}
	return &croftv1.PullStateResponse{State: file}, err
}

func (s stackService) PushState(ctx context.Context, r *croftv1.PushStateRequest) (*croftv1.PushStateResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	version, err := found.Push(ctx, state.RequestID(r.GetRequestId()), r.GetState(), r.GetForce())
	return &croftv1.PushStateResponse{Version: wire.EncodeVersion(version, version.Number)}, err
}

func (s stackService) RollbackState(ctx context.Context, r *croftv1.RollbackStateRequest) (*croftv1.RollbackStateResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	done, err := found.Rollback(ctx, state.RequestID(r.GetRequestId()), int(r.GetVersion()))
	if err != nil {
		return nil, err
	}
	return &croftv1.RollbackStateResponse{
		Version:         wire.EncodeVersion(done.Version, done.Version.Number),
		Forgotten:       wire.Each(done.Forgotten, wire.EncodeResource),
		PreviousVersion: int32(done.Previous),
	}, nil
}

func (s stackService) SetStackSandbox(ctx context.Context, r *croftv1.SetStackSandboxRequest) (*croftv1.SetStackSandboxResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	names, err := m.SetSandbox(ctx, r.GetStacks(), r.GetUndecided(), job.SandboxChoice(r.GetSandbox()))
	return &croftv1.SetStackSandboxResponse{Stacks: names}, err
}

func (s stackService) UnlockStack(ctx context.Context, r *croftv1.UnlockStackRequest) (*croftv1.UnlockStackResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	lost, err := found.Unlock(ctx, func(j job.Job) bool {
		_, holding := s.config.Executors.Holding(j.Executor, j.ID)
		return holding
	})
	return &croftv1.UnlockStackResponse{Job: lost.String()}, err
}

func (s stackService) ForgetUnrecorded(ctx context.Context, r *croftv1.ForgetUnrecordedRequest) (*croftv1.ForgetUnrecordedResponse, error) {
	found, err := s.stack(ctx, r)
	if err != nil {
		return nil, err
	}
	return &croftv1.ForgetUnrecordedResponse{}, found.Forget(ctx, r.GetAddresses())
}
