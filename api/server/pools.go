package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
)

// In these requests, ShownCount is the size of the pool that the user saw when agreeing, or nil if
// the user was not asked. State refuses to remove more machines than that led the user to expect.

func (s modelService) ScalePool(ctx context.Context, r *croftv1.ScalePoolRequest) (*croftv1.ScalePoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.ScalePool(ctx, r.GetPool(), int(r.GetCount()), r.ShownCount); err != nil {
		return nil, err
	}
	return &croftv1.ScalePoolResponse{}, nil
}

func (s modelService) RollPool(ctx context.Context, r *croftv1.RollPoolRequest) (*croftv1.RollPoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.RollPool(ctx, r.GetPool(), r.ShownCount); err != nil {
		return nil, err
	}
	return &croftv1.RollPoolResponse{}, nil
}

func (s modelService) RemovePool(
	ctx context.Context, r *croftv1.RemovePoolRequest,
) (*croftv1.RemovePoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	removals, err := m.RemovePool(ctx, r.GetPool(), r.ShownCount)
	if err != nil {
		return nil, err
	}
	return &croftv1.RemovePoolResponse{Removals: wire.Each(removals, encodeRemoval)}, nil
}
