package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// This file has the calls about a stack's record. The calls that queue its jobs are in
// stackjobs.go, and those about its Terraform state in stackstates.go.

func (s stackService) AddStack(ctx context.Context, r *croftv1.AddStackRequest) (*croftv1.AddStackResponse, error) {
	settings, err := s.decodeStackEdit(r.GetSettings())
	if err != nil {
		return nil, err
	}
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := named.Add(ctx, requestID(r), settings); err != nil {
		return nil, err
	}
	return &croftv1.AddStackResponse{}, nil
}

func (s stackService) SetStack(ctx context.Context, r *croftv1.SetStackRequest) (*croftv1.SetStackResponse, error) {
	edit, err := s.decodeStackEdit(r.GetEdit())
	if err != nil {
		return nil, err
	}
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := named.Set(ctx, edit); err != nil {
		return nil, err
	}
	return &croftv1.SetStackResponse{}, nil
}

func (s stackService) ListStacks(
	ctx context.Context, r *croftv1.ListStacksRequest,
) (*croftv1.ListStacksResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	stacks, err := m.Stacks(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListStacksResponse{Stacks: wire.Each(stacks, jobwire.EncodeStack)}, nil
}

func (s stackService) GetStack(ctx context.Context, r *croftv1.GetStackRequest) (*croftv1.GetStackResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	detail, err := named.Detail(ctx)
	if err != nil {
		return nil, err
	}
	return jobwire.EncodeStackDetail(detail), nil
}

func (s stackService) GetStackOutputs(
	ctx context.Context, r *croftv1.GetStackOutputsRequest,
) (*croftv1.GetStackOutputsResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	form := stack.Listed
	if r.GetReveal() {
		// A caller who may not see secrets still gets the other values whole.
		form = stack.WholeOrHidden
		if auth.MayRevealOutputs(ctx) {
			form = stack.Revealed
		}
	}
	outputs, err := named.Outputs(ctx, form)
	if err != nil {
		return nil, err
	}

	// Only a call that asks for secrets has its audit entry written.
	if r.GetReveal() {
		if err := s.state.AuditRead(ctx); err != nil {
			return nil, err
		}
	}
	return &croftv1.GetStackOutputsResponse{Outputs: jobwire.EncodeOutputs(outputs)}, nil
}

func (s stackService) RemoveStack(
	ctx context.Context, r *croftv1.RemoveStackRequest,
) (*croftv1.RemoveStackResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := named.Remove(ctx, r.GetForce()); err != nil {
		return nil, err
	}
	return &croftv1.RemoveStackResponse{}, nil
}

func (s stackService) SetStackSandbox(
	ctx context.Context, r *croftv1.SetStackSandboxRequest,
) (*croftv1.SetStackSandboxResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	stackNames, err := m.SetSandbox(ctx, r.GetStacks(), r.GetUndecided(), job.SandboxChoice(r.GetSandbox()))
	if err != nil {
		return nil, err
	}
	return &croftv1.SetStackSandboxResponse{Stacks: stackNames}, nil
}

func (s stackService) ForgetUnrecorded(
	ctx context.Context, r *croftv1.ForgetUnrecordedRequest,
) (*croftv1.ForgetUnrecordedResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := named.Forget(ctx, r.GetAddresses()); err != nil {
		return nil, err
	}
	return &croftv1.ForgetUnrecordedResponse{}, nil
}
