package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

var powerActions = map[string]state.PowerAction{"start": state.Start, "stop": state.Stop, "restart": state.Restart}

func (s modelService) SetPower(ctx context.Context, r *croftv1.SetPowerRequest) (*croftv1.SetPowerResponse, error) {
	action, isKnown := powerActions[r.GetAction()]
	if !isKnown {
		return nil, apierror.Invalidf("%q is not one of stop, start, restart", text.Line(r.GetAction()))
	}
	m, ids, err := s.modelAndMachineIDs(ctx, r)
	if err != nil {
		return nil, err
	}

	info, err := m.Info(ctx)
	if err != nil {
		return nil, err
	}
	machines, err := m.Machines(ctx, ids)
	if err != nil {
		return nil, err
	}
	if err := s.preflight.CheckPower(ctx, info, machines); err != nil {
		return nil, err
	}

	if err := m.SetPower(ctx, ids, action, r.GetForce()); err != nil {
		return nil, err
	}
	return &croftv1.SetPowerResponse{Machines: text.Strings(ids)}, nil
}
