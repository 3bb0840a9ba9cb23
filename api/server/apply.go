package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/api/server/internal/preflight"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

func (s controllerService) Apply(ctx context.Context, r *croftv1.ApplyRequest) (*croftv1.ApplyResponse, error) {
	f, err := s.decodeFleet(r.GetFleet())
	if err != nil {
		return nil, err
	}
	options := state.ApplyOptions{
		Prune:      r.GetPrune(),
		DryRun:     r.GetDryRun(),
		Destroy:    r.GetAllowDestroy(),
		Shown:      r.GetShownLosses(),
		Unisolated: r.GetAllowUnisolated(),
	}

	f.Cloud, err = s.resolveFleetCloud(ctx, f)
	if err != nil {
		return nil, err
	}
	// From here on, a fleet declares its cloud only if it adds or changes that cloud.
	if preflight.DeclaresCloud(f) {
		if err := auth.CheckMayChangeCloud(ctx, f.Cloud.Name); err != nil {
			return nil, err
		}
		if s.isAnotherController(f.Cloud.Controller) {
			return forward(ctx, s.Server, f.Cloud.Controller, peerClient.Apply, r)
		}
		f.Cloud, err = s.preflight.CheckDeclaredCloud(ctx, f.Cloud)
		if err != nil {
			return nil, err
		}
		options.FixedSettings = s.preflight.FixedSettings(f.Cloud.Type)
	}
	if err := s.preflight.CheckFleet(ctx, f); err != nil {
		return nil, err
	}

	if err := s.inspectFleetSources(f.Stacks); err != nil {
		return nil, err
	}

	applied, err := s.state.Apply(ctx, f, options)
	if err != nil {
		return nil, err
	}
	return s.encodeApplied(applied, f.Cloud), nil
}

// encodeApplied converts the outcome of applying a fleet. If that changes its cloud, it adds the warnings about the cloud.
func (s *Server) encodeApplied(applied state.Applied, cloud inventory.Cloud) *croftv1.ApplyResponse {
	response := &croftv1.ApplyResponse{
		Changes:         wire.Each(applied.Changes, encodeFleetChange),
		Committed:       applied.Committed,
		Unisolated:      applied.Unisolated,
		Losses:          fleet.Losses(applied.Changes),
		Warning:         applied.Warning,
		MissingArchives: applied.MissingArchives,
	}
	isToCloud := func(change fleet.Change) bool { return change.Kind == fleet.KindCloud }
	if slices.ContainsFunc(applied.Changes, isToCloud) {
		response.Warning = text.Clauses(s.cloudWarning(cloud), applied.Warning)
	}
	return response
}

// resolveFleetCloud returns a fleet's cloud, reduced to its name if the fleet declares it just as it
// is on record. So an operator can apply a file that declares a cloud which an admin has added.
func (s *Server) resolveFleetCloud(ctx context.Context, f fleet.Fleet) (inventory.Cloud, error) {
	if !preflight.DeclaresCloud(f) {
		return f.Cloud, nil
	}
	if err := auth.CheckMayDeclareCloud(ctx, s.state, f.Model, f.Cloud.Name); err != nil {
		return inventory.Cloud{}, err
	}
	return s.preflight.ResolveDeclaredCloud(ctx, f.Cloud)
}

func (s *Server) decodeFleet(message *croftv1.Fleet) (fleet.Fleet, error) {
	values, err := s.preflight.ParseModelConfig(message.GetConfig())
	if err != nil {
		return fleet.Fleet{}, err
	}
	pools, err := decodePools(message.GetPools())
	if err != nil {
		return fleet.Fleet{}, err
	}
	stacks, err := decodeStacks(message)
	if err != nil {
		return fleet.Fleet{}, err
	}
	return fleet.Fleet{
		Stacks: stacks,
		Model:  cmp.Or(message.GetModel(), model.DefaultName),
		Cloud:  wire.DecodeCloud(message.GetCloud()),
		Config: values,
		Pools:  pools,
	}, nil
}

func decodeStacks(message *croftv1.Fleet) ([]fleet.Stack, error) {
	var stacks []fleet.Stack
	seen := map[string]bool{}
	for _, spec := range message.GetStacks() {
		declared, err := fleetcodec.DecodeStack(spec, message.GetArchives())
		if err != nil {
			return nil, apierror.Invalid(err)
		}
		if seen[declared.Name] {
			return nil, apierror.Invalidf("stack %q is given twice", declared.Name)
		}
		seen[declared.Name] = true
		stacks = append(stacks, declared)
	}
	return stacks, nil
}

func decodePools(specs []*croftv1.PoolSpec) ([]fleet.Pool, error) {
	var pools []fleet.Pool
	seen := map[string]bool{}
	for _, spec := range specs {
		if seen[spec.GetName()] {
			return nil, apierror.Invalidf("pool %q is given twice", spec.GetName())
		}
		seen[spec.GetName()] = true

		pool, err := fleetcodec.DecodePool(spec)
		if err != nil {
			return nil, apierror.Invalid(err)
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func encodeFleetChange(change fleet.Change) *croftv1.FleetChange {
	return &croftv1.FleetChange{
		Action:   string(change.Action),
		Kind:     string(change.Kind),
		Name:     change.Name,
		Replaces: change.Replaces,
		Destroys: change.Destroys,
		Details:  change.Details,
		Volumes:  wire.Optional(strings.Join(change.DeletedVolumes, volumeSeparator)),
	}
}
