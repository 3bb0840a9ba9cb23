package server

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/launch"
)

// This file has the calls that an agent makes for its own machine. No request names that machine:
// auth.Agent knows it from the agent's credential.

func (s agentService) Join(ctx context.Context, _ *croftv1.JoinRequest) (*croftv1.JoinResponse, error) {
	if err := s.hub.Join(ctx, auth.Joining(ctx)); err != nil {
		return nil, err
	}
	return &croftv1.JoinResponse{}, nil
}

func (s agentService) Attend(ctx context.Context, stream *agentconn.AttendStream) error {
	return s.hub.Attend(ctx, auth.Agent(ctx), stream)
}

func (agentService) GetSelf(ctx context.Context, _ *croftv1.GetSelfRequest) (*croftv1.GetSelfResponse, error) {
	self, err := auth.Agent(ctx).Self(ctx)
	if err != nil {
		return nil, err
	}
	return wire.EncodeSelf(self), nil
}

func (agentService) GetKit(ctx context.Context, r *croftv1.GetKitRequest) (*croftv1.GetKitResponse, error) {
	kit, err := auth.Agent(ctx).Kit(ctx, r.GetWithFiles())
	if err != nil {
		return nil, err
	}
	return wire.EncodeKit(kit), nil
}

func (agentService) SetStatus(ctx context.Context, r *croftv1.SetStatusRequest) (*croftv1.SetStatusResponse, error) {
	if err := auth.Agent(ctx).Report(ctx, wire.DecodeAgentReport(r)); err != nil {
		return nil, err
	}
	return &croftv1.SetStatusResponse{}, nil
}

func (agentService) SetStopped(ctx context.Context, _ *croftv1.SetStoppedRequest) (*croftv1.SetStoppedResponse, error) {
	if err := auth.Agent(ctx).SetStopped(ctx); err != nil {
		return nil, err
	}
	return &croftv1.SetStoppedResponse{}, nil
}

func (agentService) AppendLog(ctx context.Context, r *croftv1.AppendLogRequest) (*croftv1.AppendLogResponse, error) {
	lines := wire.Each(r.GetLines(), wire.DecodeNumberedLogLine)
	if err := auth.Agent(ctx).AppendLog(ctx, lines); err != nil {
		return nil, err
	}
	return &croftv1.AppendLogResponse{}, nil
}

func (agentService) GetUpgrade(ctx context.Context, r *croftv1.GetUpgradeRequest) (*croftv1.GetUpgradeResponse, error) {
	upgrade, err := auth.Agent(ctx).Upgrade(ctx, launch.Platform{OS: r.GetOs(), Arch: r.GetArch()})
	if err != nil {
		return nil, err
	}
	return &croftv1.GetUpgradeResponse{Sha256: upgrade.SHA256, Patience: durationpb.New(upgrade.JoinTimeout)}, nil
}

func (agentService) EndUpgrade(ctx context.Context, r *croftv1.EndUpgradeRequest) (*croftv1.EndUpgradeResponse, error) {
	if err := auth.Agent(ctx).EndUpgrade(ctx, r.GetError()); err != nil {
		return nil, err
	}
	return &croftv1.EndUpgradeResponse{}, nil
}
