package server

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

type agentService struct{ *Server }

// Join has nothing left to do: checking a joiner is joining it, and the gate has.
func (agentService) Join(context.Context, *croftv1.JoinRequest) (*croftv1.JoinResponse, error) {
	return &croftv1.JoinResponse{}, nil
}

func (agentService) GetSelf(ctx context.Context, _ *croftv1.GetSelfRequest) (*croftv1.GetSelfResponse, error) {
	self, err := callingAgent(ctx).Self(ctx)
	return wire.EncodeSelf(self), err
}

func (agentService) GetKit(ctx context.Context, r *croftv1.GetKitRequest) (*croftv1.GetKitResponse, error) {
	kit, err := callingAgent(ctx).Kit(ctx, r.GetWithFiles())
	return &croftv1.GetKitResponse{
		Recipe: wire.EncodeRecipe(kit.Recipe), Secrets: kit.Secrets, SetupSecrets: kit.SetupSecrets, Withheld: kit.Withheld, Masked: kit.Masked,
	}, err
}

func (agentService) SetStatus(ctx context.Context, r *croftv1.SetStatusRequest) (*croftv1.SetStatusResponse, error) {
	return &croftv1.SetStatusResponse{}, callingAgent(ctx).Report(ctx, inventory.Report{
		Version: r.GetVersion(), Status: machine.AgentStatus(r.GetStatus()), Message: r.GetMessage(), Run: wire.DecodeRun(r.GetRun()),
		Busy: r.GetBusy(), WasBusy: r.GetWasBusy(),
	})
}

func (agentService) SetStopped(ctx context.Context, _ *croftv1.SetStoppedRequest) (*croftv1.SetStoppedResponse, error) {
	return &croftv1.SetStoppedResponse{}, callingAgent(ctx).SetStopped(ctx)
}

// ownProvisioner returns the backend for the caller's own containers of a type.
func ownProvisioner(ctx context.Context, containerType string) (*state.Provisioner, error) {
	kind := machine.ContainerType(containerType)
	if err := kind.Validate(); err != nil {
		return nil, invalid(err)
	}
	return callingAgent(ctx).Provisioner(kind), nil
}

// GetSettings needs the container type only for the count of its requests.
func (agentService) GetSettings(ctx context.Context, r *croftv1.GetSettingsRequest) (*croftv1.GetSettingsResponse, error) {
	settings, err := callingAgent(ctx).Provisioner(machine.ContainerType(r.GetContainerType())).Settings(ctx)
	m := settings.Model
	return &croftv1.GetSettingsResponse{
		Model:  &croftv1.Model{Name: m.Name, Uuid: string(m.UUID), ControllerUuid: settings.ControllerUUID, Life: string(m.Life)},
		Paused: m.Paused, Config: wire.EncodeValues(m.Values), SweepRequest: settings.SweepRequest,
	}, err
}

func (agentService) ListContainers(ctx context.Context, r *croftv1.ListContainersRequest) (*croftv1.ListContainersResponse, error) {
	backend, err := ownProvisioner(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	containers, err := backend.WatchMachines(ctx)
	if err != nil {
		return nil, errors.Trace(err)
	}
	first := <-containers.Changes()
	return &croftv1.ListContainersResponse{Containers: text.Strings(first.Keys)}, worker.Stop(containers)
}

func (agentService) GetContainers(ctx context.Context, r *croftv1.GetContainersRequest) (*croftv1.GetContainersResponse, error) {
	backend, err := ownProvisioner(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	containers, err := backend.Machines(ctx, text.As[machine.ID](r.GetContainers()))
	return &croftv1.GetContainersResponse{Containers: wire.Each(containers, wire.EncodeRecord)}, err
}

func (agentService) Commit(ctx context.Context, r *croftv1.CommitRequest) (*croftv1.CommitResponse, error) {
	backend, err := ownProvisioner(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	if len(r.GetChanges()) > state.MaxBatch {
		return nil, invalid(errors.Errorf("one commit has at most %d changes", state.MaxBatch))
	}
	changes, err := wire.TryEach(r.GetChanges(), wire.DecodeChange)
	if err != nil {
		return nil, err
	}
	results, err := backend.Commit(ctx, changes)
	return &croftv1.CommitResponse{Results: wire.Each(results, wire.EncodeResult)}, err
}
