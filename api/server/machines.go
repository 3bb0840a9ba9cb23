package server

import (
	"context"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// This file has the calls that change machines. Those that only read are in machineinfo.go.

func (s modelService) AddMachines(
	ctx context.Context, r *croftv1.AddMachinesRequest,
) (*croftv1.AddMachinesResponse, error) {
	placement, err := s.decodePlacement(ctx, r)
	if err != nil {
		return nil, err
	}
	spec, err := wire.DecodeSpec(r)
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	m, err := s.state.FindModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := s.preflight.CheckNewMachines(ctx, m, spec, placement); err != nil {
		return nil, err
	}

	wanted := state.NewMachines{Count: int(r.GetCount()), Spec: spec, Placement: placement}
	ids, err := s.state.Model(m.UUID).AddMachines(ctx, requestID(r), wanted)
	if err != nil {
		return nil, err
	}
	return &croftv1.AddMachinesResponse{Machines: text.Strings(ids)}, nil
}

// decodePlacement takes a container's host by its name too.
func (s *Server) decodePlacement(ctx context.Context, r *croftv1.AddMachinesRequest) (machine.Placement, error) {
	typed := r.GetPlacement()
	if containerType, host, _ := strings.Cut(typed, ":"); containerType != "ssh" && machine.IsName(host) {
		_, id, err := s.modelAndMachineID(ctx, &croftv1.GetMachineRequest{Model: r.GetModel(), Machine: host})
		if err != nil {
			return machine.Placement{}, err
		}
		typed = containerType + ":" + string(id)
	}

	placement, err := machine.ParsePlacement(typed)
	return placement, apierror.Invalid(err)
}

func (s modelService) EnlistMachine(
	ctx context.Context, r *croftv1.EnlistMachineRequest,
) (*croftv1.EnlistMachineResponse, error) {
	host, err := enlist.ParseHost(r.GetHost())
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}

	// The user's host stands in the place of an instance that a cloud would have started.
	hostInstance := instance.Instance{ID: instance.ID(host.Address()), Addresses: []string{host.Name}}
	enlisted, err := m.Enlist(ctx, requestID(r), hostInstance, launch.Platform{OS: r.GetOs(), Arch: r.GetArch()})
	if err != nil {
		return nil, err
	}
	return &croftv1.EnlistMachineResponse{
		Machine:  string(enlisted.Agent.Machine),
		UserData: enlisted.Agent.UserData(),
		Tags:     enlisted.Tags,
	}, nil
}

func (s modelService) RemoveMachines(
	ctx context.Context, r *croftv1.RemoveMachinesRequest,
) (*croftv1.RemoveMachinesResponse, error) {
	m, ids, err := s.modelAndMachineIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := auth.CheckMayRemove(ctx, ids, r.GetKeepInstance()); err != nil {
		return nil, err
	}
	removals, err := m.RemoveMachines(ctx, ids, state.RemoveOptions{
		Force:     r.GetForce(),
		Keep:      r.GetKeepInstance(),
		DryRun:    r.GetDryRun(),
		IfPresent: r.GetIfPresent(),
		Shown:     decodeShown(r.GetShown()),
	})
	if err != nil {
		return nil, err
	}
	return &croftv1.RemoveMachinesResponse{Removals: wire.Each(removals, encodeRemoval)}, nil
}

func (s modelService) RetryMachines(
	ctx context.Context, r *croftv1.RetryMachinesRequest,
) (*croftv1.RetryMachinesResponse, error) {
	m, ids, err := s.modelAndMachineIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	retried, err := m.RetryMachines(ctx, ids, state.RetryOptions{DryRun: r.GetDryRun(), Shown: decodeShown(r.GetShown())})
	if err != nil {
		return nil, err
	}
	return &croftv1.RetryMachinesResponse{
		Machines: text.Strings(retried.Machines),
		Destroys: wire.Each(retried.Destroys, encodeRemoval),
	}, nil
}

func (s modelService) UpgradeMachines(
	ctx context.Context, r *croftv1.UpgradeMachinesRequest,
) (*croftv1.UpgradeMachinesResponse, error) {
	m, ids, err := s.modelAndMachineIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	upgrading, err := m.UpgradeMachines(ctx, ids)
	if err != nil {
		return nil, err
	}
	return &croftv1.UpgradeMachinesResponse{Machines: text.Strings(upgrading)}, nil
}

func encodeRemoval(removal state.Removal) *croftv1.Removal {
	return &croftv1.Removal{
		Machine:  string(removal.Machine),
		Pool:     removal.Pool,
		Instance: string(removal.Instance),
		Kept:     removal.Kept,
		Busy:     removal.Busy,
		EndsWork: wire.Optional(removal.EndsWork),
		Ends:     text.Strings(removal.Ends),
		Claim:    encodeClaim(removal.Holder, removal.Holder.Ends),
		Volumes:  removal.Volumes,
	}
}

// decodeShown converts the removals that a user saw in a dry run, and has agreed to. It returns nil
// if the user was not asked.
func decodeShown(shown *croftv1.Shown) *state.Shown {
	if shown == nil {
		return nil
	}
	return &state.Shown{Removals: wire.Each(shown.GetRemovals(), decodeShownRemoval)}
}

// decodeShownRemoval converts only the fields that say what would be lost.
func decodeShownRemoval(removal *croftv1.Removal) state.Removal {
	return state.Removal{
		Machine:  machine.ID(removal.GetMachine()),
		Instance: instance.ID(removal.GetInstance()),
		Kept:     removal.GetKept(),
		EndsWork: removal.GetEndsWork(),
		Ends:     text.As[instance.ID](removal.GetEnds()),
		Holder:   inventory.Holder{By: removal.GetClaim().GetBy(), Name: removal.GetClaim().GetName()},
		Volumes:  removal.GetVolumes(),
	}
}
