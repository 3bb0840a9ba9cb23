package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/work"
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
	options := state.ApplyOptions{Prune: r.GetPrune(), DryRun: r.GetDryRun(), Destroy: r.GetAllowDestroy(), Unisolated: r.GetAllowUnisolated()}
	if options.FixedSettings, err = s.checkDeclaredCloud(ctx, &f.Cloud); err != nil {
		return nil, err
	}
	if err := s.checkPools(ctx, f); err != nil {
		return nil, err
	}
	applied, err := s.config.State.Apply(ctx, f, options)
	var warning string
	if slices.ContainsFunc(applied.Changes, func(c fleet.Change) bool { return c.Kind == fleet.KindCloud }) {
		warning = s.reachWarning(f.Cloud)
	}
	return &croftv1.ApplyResponse{Committed: applied.Committed, Warning: warning, Unisolated: applied.Unisolated, Changes: wire.Each(applied.Changes, func(c fleet.Change) *croftv1.FleetChange {
		return &croftv1.FleetChange{
			Action: string(c.Action), Kind: string(c.Kind), Name: c.Name, Replaces: c.Replaces, Destroys: c.Destroys, Details: c.Details,
		}
	})}, err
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
		return decodePool(p)
	})
	return f, invalid(err)
}

func decodePool(in *croftv1.PoolSpec) (pool fleet.Pool, err error) {
	pool.Name, pool.Count, pool.Counted = in.GetName(), int(in.GetCount()), in.Count != nil
	if pool.Kind, err = decodeKind(in); err == nil {
		pool.Upkeep, err = model.UpkeepOptions.Decode(in.GetUpkeep())
	}
	if err == nil {
		pool.Containers, err = wire.TryEach(in.GetContainers(), func(c *croftv1.ContainerSpec) (model.Containers, error) {
			kind, err := decodeKind(c)
			return model.Containers{Count: int(c.GetCount()), Type: machine.ContainerType(c.GetType()), Kind: kind}, err
		})
	}
	if err != nil {
		return pool, errors.Annotatef(err, "pool %q", pool.Name)
	}
	err = pool.Normalize()
	return pool, err
}

type kindSpec interface {
	wire.Spec
	GetRecipe() *croftv1.Recipe
	GetTerms() map[string]string
}

func decodeKind(in kindSpec) (kind model.Kind, err error) {
	kind.Recipe = wire.DecodeRecipe(in.GetRecipe())
	if kind.Spec, err = wire.DecodeSpec(in); err == nil {
		kind.Terms, err = work.TermOptions.Decode(in.GetTerms())
	}
	return kind, err
}

// admitDeclaredCloud lets only an admin add or change a cloud, and returns the controller
// that must check that, if one must. A cloud that is as declared is only named.
func (s *Server) admitDeclaredCloud(ctx context.Context, modelName string, cloud *model.Cloud) (peer.Name, error) {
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
		*cloud = model.Cloud{Name: cloud.Name}
		return "", nil
	default:
		cloud.Controller = live.Controller
	}
	return cloud.Controller, require(ctx, admins(wholeController, ""), fmt.Sprintf("add or change cloud %q", cloud.Name))
}

// checkDeclaredCloud checks a cloud that a fleet declares, and notes in it the
// revision that it was checked against.
func (s *Server) checkDeclaredCloud(ctx context.Context, cloud *model.Cloud) (fixed []string, err error) {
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

func (s *Server) checkPools(ctx context.Context, f fleet.Fleet) error {
	m, err := s.config.State.FindModel(ctx, f.Model)
	if errors.Is(err, errors.NotFound) {
		m, err = model.Model{Cloud: cmp.Or(f.Cloud.Name, model.LocalCloud), Config: config.Default()}, nil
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
