package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
)

func (s controllerService) Apply(ctx context.Context, r *croftv1.ApplyRequest) (*croftv1.ApplyResponse, error) {
	f, err := s.decodeFleet(r.GetFleet())
	if err != nil {
		return nil, err
	}
	if via, err := s.admitDeclaredCloud(ctx, f.Model, &f.Cloud); err != nil {
		return nil, err
	} else if s.elsewhere(via) {
		return forward(ctx, s.Server, via, peerClient.Apply, r)
	}
	options := state.ApplyOptions{
		Prune:      r.GetPrune(),
		DryRun:     r.GetDryRun(),
		Destroy:    r.GetAllowDestroy(),
		Shown:      r.GetShownLosses(),
		Unisolated: r.GetAllowUnisolated(),
	}
	if options.FixedSettings, err = s.checkDeclaredCloud(ctx, &f.Cloud); err != nil {
		return nil, err
	}
	if err := s.checkAgainstCloud(ctx, f); err != nil {
		return nil, err
	}
	applied, err := s.config.State.Apply(ctx, f, options)
	var warning string
	if slices.ContainsFunc(applied.Changes, func(c fleet.Change) bool { return c.Kind == fleet.KindCloud }) {
		warning = s.warning(f.Cloud)
	}
	return &croftv1.ApplyResponse{
		Changes:    wire.Each(applied.Changes, encodeFleetChange),
		Committed:  applied.Committed,
		Warning:    warning,
		Unisolated: applied.Unisolated,
		Losses:     fleet.Losses(applied.Changes),
	}, err
}

func encodeFleetChange(c fleet.Change) *croftv1.FleetChange {
	return &croftv1.FleetChange{
		Action: string(c.Action), Kind: string(c.Kind), Name: c.Name, Replaces: c.Replaces, Destroys: c.Destroys, Details: c.Details,
	}
}

func (s *Server) decodeFleet(in *croftv1.Fleet) (f fleet.Fleet, err error) {
	f = fleet.Fleet{Model: cmp.Or(in.GetModel(), model.DefaultName), Cloud: wire.DecodeCloud(in.GetCloud())}
	if f.Config, err = s.parseConfig(in.GetConfig()); err != nil {
		return f, err
	}
	seen := map[string]bool{}
	f.Pools, err = wire.TryEach(in.GetPools(), func(p *croftv1.PoolSpec) (fleet.Pool, error) {
		if seen[p.GetName()] {
			return fleet.Pool{}, errors.Errorf("pool %q is given twice", p.GetName())
		}
		seen[p.GetName()] = true
		return fleetcodec.DecodePool(p)
	})
	return f, invalid(err)
}

// admitDeclaredCloud lets only an admin add or change a cloud, and returns the controller
// that must check that, if one must. A cloud that is as declared is only named.
func (s *Server) admitDeclaredCloud(ctx context.Context, modelName string, cloud *inventory.Cloud) (peer.Name, error) {
	if cloud.Type == "" {
		return "", nil
	}
	live, err := s.config.State.Cloud(ctx, cloud.Name)
	own, _ := s.config.State.FindModel(ctx, modelName) // without it, the cloud is another's
	switch {
	case callingToken(ctx).Limited() && own.Cloud != cloud.Name:
	case errors.Is(err, errors.NotFound):
		*cloud = s.bind(*cloud)
	case err != nil:
		return "", err
	case live.Type == cloud.Type && live.SameAs(*cloud):
		*cloud = inventory.Cloud{Name: cloud.Name}
		return "", nil
	default:
		cloud.Controller = live.Controller
	}
	return cloud.Controller, require(ctx, admins(wholeController, ""), fmt.Sprintf("add or change cloud %q", cloud.Name))
}

// checkDeclaredCloud checks a cloud that a fleet declares, and notes in it the
// revision that it was checked against.
func (s *Server) checkDeclaredCloud(ctx context.Context, cloud *inventory.Cloud) (fixed []string, err error) {
	if cloud.Type == "" {
		return nil, nil
	}
	live, err := s.config.State.Cloud(ctx, cloud.Name)
	switch {
	case errors.Is(err, errors.NotFound) || (err == nil && live.Type != cloud.Type):
		return s.checkNewCloud(ctx, *cloud)
	case err != nil:
		return nil, err
	}
	cloud.Revision = live.Revision
	return s.checkCloudChange(ctx, live, *cloud, false)
}

// checkAgainstCloud refuses config and pools that the fleet's cloud could never start.
func (s *Server) checkAgainstCloud(ctx context.Context, f fleet.Fleet) error {
	m, err := s.config.State.FindModel(ctx, f.Model)
	if errors.Is(err, errors.NotFound) {
		m, err = inventory.Model{Cloud: cmp.Or(f.Cloud.Name, model.LocalCloud), Config: config.Default()}, nil
	}
	cloud := f.Cloud
	if err == nil && cloud.Type == "" {
		cloud, err = s.config.State.Cloud(ctx, m.Cloud)
	}
	if err != nil {
		return err
	}
	checker, err := s.newSpecChecker(ctx, cloud, m)
	if err != nil {
		return err
	}
	if err := checker.checkDefaultBase(ctx, f.Config); err != nil {
		return err
	}
	for _, pool := range f.Pools {
		err := checker.check(ctx, pool.Spec, "")
		for i := 0; i < len(pool.Containers) && err == nil; i++ {
			err = s.checkContainers(pool.Containers[i].Type, pool.Containers[i].Spec, m)
		}
		if err != nil {
			return errors.Annotatef(err, "pool %q", pool.Name)
		}
	}
	return nil
}
