package server

import (
	"context"
	"strings"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/state"
)

func (s modelService) GetPool(ctx context.Context, r *croftv1.GetPoolRequest) (*croftv1.GetPoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	pool, assessed, err := s.assessPool(ctx, m, r.GetPool())
	if err != nil {
		return nil, err
	}
	losses, err := m.UsersLosses(ctx, pool.Name)
	if err != nil {
		return nil, err
	}
	return &croftv1.GetPoolResponse{
		Pool:        encodePool(pool, assessed),
		Reason:      assessed.Reason,
		Definition:  wire.Each(fleet.Keys(pool), encodePoolKey),
		UsersLosses: losses,
	}, nil
}

// assessPool reads one pool, and says how it stands.
func (s *Server) assessPool(ctx context.Context, m *state.Model, name string) (inventory.Pool, status.Pool, error) {
	snapshot, err := m.Pool(ctx, name)
	if err != nil {
		return inventory.Pool{}, status.Pool{}, err
	}
	view := s.newStatusView(ctx, m)
	if _, err := view.reload(ctx, nil); err != nil {
		return inventory.Pool{}, status.Pool{}, err
	}

	members := make([]*status.Member, len(snapshot.Members))
	for i := range snapshot.Members {
		members[i] = new(view.withPresence(&snapshot.Members[i]))
	}
	return snapshot.Pool, view.summary.Assess(snapshot.Pool, members, view.agents.Awake(), time.Now()), nil
}

func encodePoolKey(key fleet.Key) *croftv1.GetPoolResponse_Key {
	return &croftv1.GetPoolResponse_Key{Name: key.Name, Value: key.Value}
}

// volumeSeparator stands between the paths of a pool's volumes. No such path has a comma.
const volumeSeparator = ", "

func (s modelService) ListPoolSamples(
	ctx context.Context, r *croftv1.ListPoolSamplesRequest,
) (*croftv1.ListPoolSamplesResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	samples, err := m.PoolSamples(ctx, r.GetPool())
	if err != nil {
		return nil, err
	}
	return &croftv1.ListPoolSamplesResponse{Samples: wire.Each(samples, encodeSample), Now: wire.EncodeTime(time.Now())}, nil
}

func encodeSample(sample scale.Sample) *croftv1.ListPoolSamplesResponse_Sample {
	return &croftv1.ListPoolSamplesResponse_Sample{
		Time:     wire.EncodeTime(sample.Time),
		Waiting:  int32(sample.Waiting),
		Busy:     int32(sample.Busy),
		Machines: int32(sample.Machines),
	}
}

func (s modelService) SetPoolDemand(
	ctx context.Context, r *croftv1.SetPoolDemandRequest,
) (*croftv1.SetPoolDemandResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	lifetime := scale.DefaultDemandLifetime
	if r.Lifetime != nil {
		lifetime = r.GetLifetime().AsDuration()
	}
	if err := m.SetPoolDemand(ctx, r.GetPool(), int(r.GetWaiting()), lifetime); err != nil {
		return nil, err
	}
	return &croftv1.SetPoolDemandResponse{}, nil
}

func (s modelService) PreviewScalePool(
	ctx context.Context, r *croftv1.PreviewScalePoolRequest,
) (*croftv1.PreviewScalePoolResponse, error) {
	if r.GetCount() < 0 || r.GetCount() > inventory.MaxPoolCount {
		return nil, apierror.Invalidf("count %d is not from 0 to %d", r.GetCount(), inventory.MaxPoolCount)
	}
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	nextRemovals := func(snapshot inventory.PoolSnapshot) []machine.ID {
		return s.config.NextPoolRemovals(snapshot, s.config.Agents.Model(m.UUID()))
	}
	preview, err := m.PreviewScalePool(ctx, r.GetPool(), int(r.GetCount()), nextRemovals)
	if err != nil {
		return nil, err
	}
	return &croftv1.PreviewScalePoolResponse{
		Count:    int32(preview.Count),
		Removals: wire.Each(preview.Removals, encodeRemoval),
		Paused:   preview.Paused,
	}, nil
}

// In the following requests, ShownCount is the size of the pool that the user saw when agreeing, or nil if
// the user was not asked. State refuses to remove more machines than that led the user to expect.

func (s modelService) ScalePool(ctx context.Context, r *croftv1.ScalePoolRequest) (*croftv1.ScalePoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.ScalePool(ctx, r.GetPool(), int(r.GetCount()), r.ShownCount); err != nil {
		return nil, err
	}
	return &croftv1.ScalePoolResponse{}, nil
}

func (s modelService) RollPool(ctx context.Context, r *croftv1.RollPoolRequest) (*croftv1.RollPoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := m.RollPool(ctx, r.GetPool(), r.ShownCount); err != nil {
		return nil, err
	}
	return &croftv1.RollPoolResponse{}, nil
}

func (s modelService) RemovePool(
	ctx context.Context, r *croftv1.RemovePoolRequest,
) (*croftv1.RemovePoolResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	shownLosses := append(strings.Split(r.GetShownVolumes(), volumeSeparator), r.GetShownLosses()...)
	removals, err := m.RemovePool(ctx, r.GetPool(), r.ShownCount, shownLosses...)
	if err != nil {
		return nil, err
	}
	return &croftv1.RemovePoolResponse{Removals: wire.Each(removals, encodeRemoval)}, nil
}
