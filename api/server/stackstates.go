package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/internal/wire"
)

// This file has the calls about the versions of a stack's Terraform state.

func (s stackService) ListStates(
	ctx context.Context, r *croftv1.ListStatesRequest,
) (*croftv1.ListStatesResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	versions, currentNumber, err := named.Versions(ctx)
	if err != nil {
		return nil, err
	}
	response := &croftv1.ListStatesResponse{}
	for _, version := range versions {
		response.Versions = append(response.Versions, jobwire.EncodeStateVersion(version, currentNumber))
	}
	return response, nil
}

func (s stackService) PullState(ctx context.Context, r *croftv1.PullStateRequest) (*croftv1.PullStateResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	stateFile, err := named.Pull(ctx, int(r.GetVersion()))
	if err != nil {
		return nil, err
	}
	// A state has secrets, so the audit entry is written although nothing has changed.
	if err := s.state.AuditRead(ctx); err != nil {
		return nil, err
	}
	return &croftv1.PullStateResponse{State: stateFile}, nil
}

func (s stackService) PushState(ctx context.Context, r *croftv1.PushStateRequest) (*croftv1.PushStateResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	current, err := named.Push(ctx, requestID(r), r.GetState(), r.GetForce())
	if err != nil {
		return nil, err
	}
	return &croftv1.PushStateResponse{Version: jobwire.EncodeStateVersion(current, current.Number)}, nil
}

func (s stackService) RollbackState(
	ctx context.Context, r *croftv1.RollbackStateRequest,
) (*croftv1.RollbackStateResponse, error) {
	named, err := s.namedStack(ctx, r)
	if err != nil {
		return nil, err
	}
	rollback, err := named.Rollback(ctx, requestID(r), int(r.GetVersion()))
	if err != nil {
		return nil, err
	}
	current := rollback.Version
	return &croftv1.RollbackStateResponse{
		Version:         jobwire.EncodeStateVersion(current, current.Number),
		Forgotten:       wire.Each(rollback.Forgotten, jobwire.EncodeResource),
		PreviousVersion: int32(rollback.Previous),
	}, nil
}
