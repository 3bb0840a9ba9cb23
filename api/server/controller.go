package server

import (
	"bufio"
	"context"
	"slices"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
)

type controllerService struct{ *Server }

func (s controllerService) GetController(ctx context.Context, _ *croftv1.GetControllerRequest) (*croftv1.GetControllerResponse, error) {
	return &croftv1.GetControllerResponse{
		Uuid: s.config.State.ControllerUUID(), Version: s.config.Version, Addresses: s.config.Reach().Addresses,
		Name: string(s.config.State.Name()), Caller: encodeToken(callingToken(ctx)),
	}, nil
}

func (s controllerService) GetControllerReport(ctx context.Context, r *croftv1.GetControllerReportRequest) (*croftv1.GetControllerReportResponse, error) {
	if name := peer.Name(r.GetController()); s.elsewhere(name) {
		return forward(ctx, s.Server, name, peerClient.GetControllerReport, r)
	}
	return &croftv1.GetControllerReportResponse{Worker: wire.EncodeReport(s.config.Report())}, nil
}

func (s controllerService) Backup(ctx context.Context, _ *croftv1.BackupRequest, stream *connect.ServerStream[croftv1.BackupResponse]) error {
	if err := s.config.State.Witness(ctx); err != nil {
		return err
	}
	pieces := bufio.NewWriterSize(backupWriter{ctx: ctx, stream: stream}, streamBuffer)
	if err := s.config.Backup(ctx, pieces); err != nil {
		return errors.Annotate(err, "cannot make the backup")
	}
	return errors.Trace(pieces.Flush())
}

type backupWriter struct {
	ctx    context.Context
	stream *connect.ServerStream[croftv1.BackupResponse]
}

func (w backupWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return len(data), w.stream.Send(&croftv1.BackupResponse{Data: data})
}

// model finds the model that a request names.
func (s *Server) model(ctx context.Context, name string) (*state.Model, error) {
	found, err := s.config.State.FindModel(ctx, name)
	return s.config.State.Model(found.UUID), err
}

func (s *Server) describeModel(ctx context.Context, uuid model.UUID) (*croftv1.Model, error) {
	summary, err := s.config.State.Model(uuid).Summary(ctx)
	return s.encodeModel(summary), err
}

// parseConfig checks model config, also against the types that this binary has.
func (s *Server) parseConfig(pairs map[string]string) (config.Values, error) {
	values, err := config.ParseValues(pairs)
	if err != nil {
		return nil, invalid(err)
	}
	if _, set := values[config.DefaultContainerTypeKey]; set {
		parsed, err := values.Parse()
		if err == nil {
			_, err = s.config.Providers.Container(parsed.DefaultContainerType)
		}
		return values, errors.Annotatef(err, "bad value for %s", config.DefaultContainerTypeKey)
	}
	return values, nil
}

func (s controllerService) AddModel(ctx context.Context, r *croftv1.AddModelRequest) (*croftv1.AddModelResponse, error) {
	values, err := s.parseConfig(r.GetConfig())
	if err != nil {
		return nil, err
	}
	if err := s.checkConfig(ctx, inventory.Model{Cloud: r.GetCloud(), Config: config.Default()}, values); err != nil {
		return nil, err
	}
	uuid, err := s.config.State.AddModel(ctx, state.RequestID(r.GetRequestId()), r.GetName(), r.GetCloud(), values)
	if err != nil {
		return nil, err
	}
	described, err := s.describeModel(ctx, uuid)
	return &croftv1.AddModelResponse{Model: described}, err
}

func (s controllerService) ListModels(ctx context.Context, _ *croftv1.ListModelsRequest) (*croftv1.ListModelsResponse, error) {
	all, err := s.config.State.Models(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(m inventory.Model) bool { return !callingToken(ctx).Sees(m.Name) })
	described, err := wire.TryEach(all, func(m inventory.Model) (*croftv1.Model, error) { return s.describeModel(ctx, m.UUID) })
	return &croftv1.ListModelsResponse{Models: described}, err
}

func (s controllerService) RemoveModel(ctx context.Context, r *croftv1.RemoveModelRequest) (*croftv1.RemoveModelResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.Remove(ctx, r.GetForce()); err != nil {
		return nil, err
	}
	described, err := s.describeModel(ctx, m.UUID())
	return &croftv1.RemoveModelResponse{Model: described}, err
}
