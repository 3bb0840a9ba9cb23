package server

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

func (s modelService) UpgradeMachines(ctx context.Context, r *croftv1.UpgradeMachinesRequest) (*croftv1.UpgradeMachinesResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachines()...)
	if err != nil {
		return nil, err
	}
	asked, err := m.UpgradeMachines(ctx, ids)
	return &croftv1.UpgradeMachinesResponse{Machines: text.Strings(asked)}, err
}

func (agentService) GetUpgrade(ctx context.Context, r *croftv1.GetUpgradeRequest) (*croftv1.GetUpgradeResponse, error) {
	upgrade, err := callingAgent(ctx).Upgrade(ctx, launch.Platform{OS: r.GetOs(), Arch: r.GetArch()})
	return &croftv1.GetUpgradeResponse{Sha256: upgrade.SHA256, Patience: durationpb.New(upgrade.Patience)}, err
}

func (agentService) EndUpgrade(ctx context.Context, r *croftv1.EndUpgradeRequest) (*croftv1.EndUpgradeResponse, error) {
	return &croftv1.EndUpgradeResponse{}, callingAgent(ctx).EndUpgrade(ctx, r.GetError())
}
