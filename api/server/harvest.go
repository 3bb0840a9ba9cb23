package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/sweeps"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// These calls are about loose instances, which are those that no machine holds. One is either kept,
// because a user wanted that, or else is a stray.

func (s modelService) Harvest(ctx context.Context, r *croftv1.HarvestRequest) (*croftv1.HarvestResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	// This is read before the sweep. If it says that no abandoned start can still bring an instance,
	// the sweep's list is then later than that, and so is complete.
	awaitsStarts, err := m.AwaitsStarts(ctx)
	if err != nil {
		return nil, err
	}
	response := &croftv1.HarvestResponse{AwaitsStarts: wire.Optional(awaitsStarts)}

	if !r.GetSkipSweep() {
		unswept, err := sweeps.NewWaiter(m, s.config.Agents).Sweep(ctx)
		if err != nil {
			return nil, err
		}
		response.Unswept = map[string]string{}
		for owner, reason := range unswept {
			response.Unswept[string(owner)] = reason
		}
	}

	all, err := m.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	for _, loose := range all {
		if loose.Kind == harvest.Kept {
			response.Kept = append(response.Kept, encodeLooseInstance(loose))
		} else {
			response.Strays = append(response.Strays, encodeLooseInstance(loose))
		}
	}
	return response, nil
}

func encodeLooseInstance(loose state.LooseInstance) *croftv1.LooseInstance {
	return &croftv1.LooseInstance{
		Id:      string(loose.Instance),
		Owner:   string(loose.Owner),
		Machine: string(loose.Machine),
		Since:   wire.EncodeTime(loose.Since),
		Fate:    loose.Fate,
		Message: loose.Message,
	}
}

func (s modelService) DestroyInstances(
	ctx context.Context, r *croftv1.DestroyInstancesRequest,
) (*croftv1.DestroyInstancesResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	ids := text.As[instance.ID](r.GetInstances())
	if err := sweeps.NewWaiter(m, s.config.Agents).DestroyInstances(ctx, ids); err != nil {
		return nil, err
	}
	return &croftv1.DestroyInstancesResponse{}, nil
}

func (s modelService) ForgetInstances(
	ctx context.Context, r *croftv1.ForgetInstancesRequest,
) (*croftv1.ForgetInstancesResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.ForgetKept(ctx, text.As[instance.ID](r.GetInstances())); err != nil {
		return nil, err
	}
	return &croftv1.ForgetInstancesResponse{}, nil
}
