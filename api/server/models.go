package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/status"
)

func (s controllerService) AddModel(
	ctx context.Context, r *croftv1.AddModelRequest,
) (*croftv1.AddModelResponse, error) {
	values, err := s.preflight.ParseModelConfig(r.GetConfig())
	if err != nil {
		return nil, err
	}
	planned := inventory.Model{Cloud: r.GetCloud(), Config: config.Default()}
	if err := s.preflight.CheckModelConfig(ctx, planned, values); err != nil {
		return nil, err
	}
	uuid, err := s.state.AddModel(ctx, requestID(r), r.GetName(), r.GetCloud(), values)
	if err != nil {
		return nil, err
	}
	described, err := s.describeModel(ctx, uuid)
	if err != nil {
		return nil, err
	}
	return &croftv1.AddModelResponse{Model: described}, nil
}

func (s controllerService) ListModels(
	ctx context.Context, _ *croftv1.ListModelsRequest,
) (*croftv1.ListModelsResponse, error) {
	models, err := s.state.Models(ctx)
	if err != nil {
		return nil, err
	}
	response := &croftv1.ListModelsResponse{}
	for _, m := range models {
		if !auth.MaySeeModel(ctx, m.Name) {
			continue
		}
		described, err := s.describeModel(ctx, m.UUID)
		if err != nil {
			return nil, err
		}
		response.Models = append(response.Models, described)
	}
	return response, nil
}

func (s controllerService) RemoveModel(
	ctx context.Context, r *croftv1.RemoveModelRequest,
) (*croftv1.RemoveModelResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.Remove(ctx, r.GetForce()); err != nil {
		return nil, err
	}
	described, err := s.describeModel(ctx, m.UUID())
	if err != nil {
		return nil, err
	}
	return &croftv1.RemoveModelResponse{Model: described}, nil
}

// describeModel reads a model's summary, and converts it.
func (s *Server) describeModel(ctx context.Context, uuid model.UUID) (*croftv1.Model, error) {
	summary, err := s.state.Model(uuid).Summary(ctx)
	if err != nil {
		return nil, err
	}
	return encodeModelFor(auth.Token(ctx), summary, s.state.ControllerUUID()), nil
}

func encodeModelFor(caller access.Token, summary status.Summary, controllerUUID string) *croftv1.Model {
	if caller.RoleIn(summary.Model.Name) == access.Member {
		summary = summary.ForMembers()
	}
	m := summary.Model
	return &croftv1.Model{
		Name:           m.Name,
		Uuid:           string(m.UUID),
		ControllerUuid: controllerUUID,
		Cloud:          m.Cloud,
		Status:         string(m.Status()),
		Message:        summary.Message(),
		Life:           string(m.Life),
		Strays:         int32(summary.Strays),
		Kept:           int32(summary.Kept),
		Restored:       wire.Optional(m.Restored),
		CleaningUp:     wire.Optional(len(summary.CleanUps) > 0),
		CleanUpError:   wire.Optional(summary.CleanUpTrouble()),
	}
}

func (s modelService) GetModelConfig(
	ctx context.Context, r *croftv1.GetModelConfigRequest,
) (*croftv1.GetModelConfigResponse, error) {
	m, err := s.state.FindModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.GetModelConfigResponse{
		Values: wire.EncodeConfig(m.Values),
		Keys:   wire.Each(config.Keys(), encodeConfigKey),
	}, nil
}

func encodeConfigKey(key config.Key) *croftv1.ConfigKey {
	return &croftv1.ConfigKey{Name: string(key), Default: key.Default(), Description: key.Doc()}
}

func (s modelService) SetModelConfig(
	ctx context.Context, r *croftv1.SetModelConfigRequest,
) (*croftv1.SetModelConfigResponse, error) {
	values, err := s.preflight.ParseModelConfig(r.GetValues())
	if err != nil {
		return nil, err
	}
	resetKeys, err := wire.TryEach(r.GetResetKeys(), config.ParseKey)
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	m, err := s.state.FindModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := s.preflight.CheckModelConfig(ctx, m, values); err != nil {
		return nil, err
	}
	if err := s.state.Model(m.UUID).Configure(ctx, values, resetKeys); err != nil {
		return nil, err
	}
	return &croftv1.SetModelConfigResponse{}, nil
}

func (s modelService) SetModelPaused(
	ctx context.Context, r *croftv1.SetModelPausedRequest,
) (*croftv1.SetModelPausedResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.SetPaused(ctx, r.GetPaused()); err != nil {
		return nil, err
	}
	return &croftv1.SetModelPausedResponse{}, nil
}

func (s modelService) EmptyModel(
	ctx context.Context, r *croftv1.EmptyModelRequest,
) (*croftv1.EmptyModelResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.Empty(ctx, r.GetForce()); err != nil {
		return nil, err
	}
	return &croftv1.EmptyModelResponse{}, nil
}
