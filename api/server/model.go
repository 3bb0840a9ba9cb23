package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
)

type modelService struct{ *Server }

func (s modelService) GetModelConfig(ctx context.Context, r *croftv1.GetModelConfigRequest) (*croftv1.GetModelConfigResponse, error) {
	m, err := s.config.State.FindModel(ctx, r.GetModel())
	return &croftv1.GetModelConfigResponse{Values: wire.EncodeValues(m.Values), Keys: wire.Each(config.Keys(), func(key config.Key) *croftv1.ConfigKey {
		return &croftv1.ConfigKey{Name: string(key), Default: key.Default(), Description: key.Doc()}
	})}, err
}

func (s modelService) SetModelConfig(ctx context.Context, r *croftv1.SetModelConfigRequest) (*croftv1.SetModelConfigResponse, error) {
	values, err := s.parseConfig(r.GetValues())
	if err != nil {
		return nil, err
	}
	reset, err := wire.TryEach(r.GetResetKeys(), config.ParseKey)
	if err != nil {
		return nil, invalid(err)
	}
	m, err := s.config.State.FindModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := s.checkConfig(ctx, m, values); err != nil {
		return nil, err
	}
	return &croftv1.SetModelConfigResponse{}, s.config.State.Model(m.UUID).Configure(ctx, values, reset)
}

func (s modelService) SetModelPaused(ctx context.Context, r *croftv1.SetModelPausedRequest) (*croftv1.SetModelPausedResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.SetModelPausedResponse{}, m.SetPaused(ctx, r.GetPaused())
}

func (s modelService) EmptyModel(ctx context.Context, r *croftv1.EmptyModelRequest) (*croftv1.EmptyModelResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.EmptyModelResponse{}, m.Empty(ctx, r.GetForce())
}

func (s modelService) ScalePool(ctx context.Context, r *croftv1.ScalePoolRequest) (*croftv1.ScalePoolResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.ScalePoolResponse{}, m.ScalePool(ctx, r.GetPool(), int(r.GetCount()), r.ShownCount)
}

func (s modelService) RemovePool(ctx context.Context, r *croftv1.RemovePoolRequest) (*croftv1.RemovePoolResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	removals, err := m.RemovePool(ctx, r.GetPool(), r.ShownCount)
	return &croftv1.RemovePoolResponse{Removals: wire.Each(removals, encodeRemoval)}, err
}

func (s modelService) RollPool(ctx context.Context, r *croftv1.RollPoolRequest) (*croftv1.RollPoolResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.RollPoolResponse{}, m.RollPool(ctx, r.GetPool(), r.ShownCount)
}
