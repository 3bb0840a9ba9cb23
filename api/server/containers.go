package server

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// This file has the calls that an agent makes as the provisioner of its machine's containers.

// containerBackend returns the backend for the calling agent's own containers of a type.
func containerBackend(ctx context.Context, typeName string) (*state.Provisioner, error) {
	containerType := machine.ContainerType(typeName)
	if err := containerType.Validate(); err != nil {
		return nil, apierror.Invalid(err)
	}
	return auth.Agent(ctx).Provisioner(containerType), nil
}

func (agentService) GetSettings(
	ctx context.Context, r *croftv1.GetSettingsRequest,
) (*croftv1.GetSettingsResponse, error) {
	// The type is not validated, since it may be empty. It only selects whose sweep request is given.
	containerType := machine.ContainerType(r.GetContainerType())
	settings, err := auth.Agent(ctx).Provisioner(containerType).Settings(ctx)
	if err != nil {
		return nil, err
	}
	return wire.EncodeSettings(settings), nil
}

func (agentService) ListContainers(
	ctx context.Context, r *croftv1.ListContainersRequest,
) (*croftv1.ListContainersResponse, error) {
	backend, err := containerBackend(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	// A watcher's first event is there at once, and names all that exist.
	containers, err := backend.WatchMachines(ctx)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer containers.Kill()
	all := <-containers.Changes()
	return &croftv1.ListContainersResponse{Containers: text.Strings(all.Keys)}, nil
}

func (agentService) GetContainers(
	ctx context.Context, r *croftv1.GetContainersRequest,
) (*croftv1.GetContainersResponse, error) {
	backend, err := containerBackend(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	containers, err := backend.Machines(ctx, text.As[machine.ID](r.GetContainers()))
	if err != nil {
		return nil, err
	}
	return &croftv1.GetContainersResponse{Containers: wire.Each(containers, wire.EncodeRecord)}, nil
}

func (agentService) Commit(ctx context.Context, r *croftv1.CommitRequest) (*croftv1.CommitResponse, error) {
	backend, err := containerBackend(ctx, r.GetContainerType())
	if err != nil {
		return nil, err
	}
	if len(r.GetChanges()) > state.MaxBatch {
		return nil, apierror.Invalidf("one commit has at most %d changes", state.MaxBatch)
	}
	changes, err := wire.TryEach(r.GetChanges(), wire.DecodeChange)
	if err != nil {
		return nil, err
	}
	results, err := backend.Commit(ctx, changes)
	if err != nil {
		return nil, err
	}
	return &croftv1.CommitResponse{Results: wire.Each(results, wire.EncodeResult)}, nil
}
