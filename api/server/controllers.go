package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/peer"
)

func (s controllerService) GetController(
	ctx context.Context, _ *croftv1.GetControllerRequest,
) (*croftv1.GetControllerResponse, error) {
	return &croftv1.GetControllerResponse{
		Uuid:          s.state.ControllerUUID(),
		Name:          string(s.state.Name()),
		Version:       s.config.Version,
		Addresses:     s.config.Discovery().Addresses,
		Caller:        encodeToken(auth.Token(ctx)),
		CaCert:        s.config.Discovery().CACert,
		PublicAddress: s.publicAddress(),
	}, nil
}

func (s controllerService) GetControllerReport(
	ctx context.Context, r *croftv1.GetControllerReportRequest,
) (*croftv1.GetControllerReportResponse, error) {
	if name := peer.Name(r.GetController()); s.isAnotherController(name) {
		return forward(ctx, s.Server, name, peerClient.GetControllerReport, r)
	}
	return &croftv1.GetControllerReportResponse{Worker: wire.EncodeWorkerReport(s.config.Report())}, nil
}

func (s controllerService) ListControllers(
	ctx context.Context, _ *croftv1.ListControllersRequest,
) (*croftv1.ListControllersResponse, error) {
	peers, err := s.state.Peers(ctx)
	if err != nil {
		return nil, err
	}
	models, err := s.state.HeldModels(ctx)
	if err != nil {
		return nil, err
	}
	modelsByHolder := map[peer.Name][]string{}
	for _, held := range models {
		if auth.MaySeeModel(ctx, held.Name) {
			modelsByHolder[held.Holder] = append(modelsByHolder[held.Holder], held.Name)
		}
	}

	response := &croftv1.ListControllersResponse{}
	for _, controller := range peers {
		response.Controllers = append(response.Controllers, encodeController(controller, modelsByHolder[controller.Name]))
	}
	return response, nil
}

func encodeController(controller peer.Controller, modelNames []string) *croftv1.Controller {
	status := "away"
	if isRunning(controller) {
		status = "running"
	}
	return &croftv1.Controller{
		Name:      string(controller.Name),
		Status:    status,
		Version:   controller.Version,
		Addresses: controller.Addresses,
		Models:    modelNames,
	}
}

// isRunning reports whether a controller holds a lease.
func isRunning(controller peer.Controller) bool { return controller.Term != 0 }

func (s controllerService) RemoveController(
	ctx context.Context, r *croftv1.RemoveControllerRequest,
) (*croftv1.RemoveControllerResponse, error) {
	if err := s.state.RemovePeer(ctx, peer.Name(r.GetName()), r.GetForce()); err != nil {
		return nil, err
	}
	return &croftv1.RemoveControllerResponse{}, nil
}
