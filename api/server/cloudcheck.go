package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/preflight"
	"github.com/croftworks/croft/api/server/internal/sweeps"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

func (s controllerService) DiagnoseCloud(
	ctx context.Context, r *croftv1.DiagnoseCloudRequest,
) (*croftv1.DiagnoseCloudResponse, error) {
	cloud, err := s.state.Cloud(ctx, r.GetName())
	if err != nil {
		return nil, err
	}
	if s.isAnotherController(cloud.Controller) {
		return forward(ctx, s.Server, cloud.Controller, peerClient.DiagnoseCloud, r)
	}

	// A cloud that does not work is a finding, and no failure of the call.
	response := &croftv1.DiagnoseCloudResponse{Warnings: s.preflight.Warnings(cloud)}
	if err := s.preflight.Diagnose(ctx, cloud); err != nil {
		response.Error = err.Error()
	}
	return response, nil
}

type cloudCheckStream = connect.ServerStream[croftv1.CheckCloudResponse]

func (s controllerService) CheckCloud(ctx context.Context, r *croftv1.CheckCloudRequest, stream *cloudCheckStream) error {
	spec := machine.Spec{Base: r.GetBase()}
	if err := spec.Validate(); err != nil {
		return apierror.Invalid(err)
	}
	cloud, err := s.state.Cloud(ctx, r.GetName())
	if err != nil {
		return err
	}
	if s.isAnotherController(cloud.Controller) {
		return s.forwardCloudCheck(ctx, cloud.Controller, r, stream)
	}

	return s.preflight.TryContract(ctx, preflight.ContractTrial{
		Cloud:        cloud,
		Base:         spec.Base,
		Lag:          max(0, r.GetLag().AsDuration()),
		AwaitRemoval: s.awaitModelRemoval,
		Report: func(outcome preflight.RuleOutcome) error {
			return stream.Send(&croftv1.CheckCloudResponse{
				Rule:    outcome.Rule,
				Result:  string(outcome.Result),
				Message: outcome.Message,
			})
		},
	})
}

// awaitModelRemoval waits for a model to go, but does not hold up a stop of the server.
func (s *Server) awaitModelRemoval(ctx context.Context, m *state.Model) {
	if !s.tomb.Alive() {
		return
	}
	// The removal goes on even if the wait fails.
	_ = sweeps.NewWaiter(m, s.config.Agents).AwaitModelRemoval(s.tomb.Context(ctx))
}
