package state

import (
	"context"

	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/state/internal/store"
)

var sampleColumns = store.NewMapping(func(sample *scale.Sample) []store.Binding {
	return []store.Binding{
		store.Bind("time", store.Time(&sample.Time)),
		store.Bind("waiting", &sample.Waiting),
		store.Bind("busy", &sample.Busy),
		store.Bind("machines", &sample.Machines),
	}
})

// SamplePool stores the load of a pool that has a scale or a forge, if that differs from its latest sample.
func (m *Model) SamplePool(ctx context.Context, name string) error {
	sample, err := withResult(ctx, m.read, func(t *modelTx) (*scale.Sample, error) { return t.newSampleOf(name) })
	if err != nil || sample == nil {
		return err
	}
	return m.write(ctx, func(t *modelTx) error {
		if pool, err := t.findPool(name); err != nil || pool == nil {
			return err
		}
		// The latest of the old samples stays, since it says how the pool stood when the window began.
		err := t.Exec(`DELETE FROM pool_samples WHERE model = $1 AND pool = $2
			AND time < (SELECT MAX(time) FROM pool_samples WHERE model = $1 AND pool = $2 AND time < $3)`,
			t.UUID, name, store.NewTimestamp(t.Now().Add(-scale.SampleWindow)))
		if err != nil {
			return err
		}
		return t.Exec(`INSERT INTO pool_samples (model, pool, `+sampleColumns.Names()+`)
			VALUES ($1, $2, `+sampleColumns.Parameters(3)+`) ON CONFLICT DO NOTHING`, sampleColumns.Arguments(sample, t.UUID, name)...)
	})
}

// newSampleOf returns nil if there is nothing to store.
func (t *modelTx) newSampleOf(name string) (*scale.Sample, error) {
	pool, err := t.findPool(name)
	if err != nil || pool == nil || (pool.Scale == nil && pool.Forge == nil) {
		return nil, err
	}
	snapshot, err := t.snapshotOfPool(*pool)
	if err != nil {
		return nil, err
	}
	latest, err := sampleColumns.First(t, `FROM pool_samples WHERE model = $1 AND pool = $2 ORDER BY time DESC LIMIT 1`, t.UUID, name)
	if err != nil {
		return nil, err
	}
	if load := snapshot.Load(); latest == nil || *latest != load.SampleAt(latest.Time) {
		return new(load.SampleAt(t.Now())), nil
	}
	return nil, nil
}

// PoolSamples returns how a pool's load has changed lately, oldest first.
func (m *Model) PoolSamples(ctx context.Context, name string) ([]scale.Sample, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]scale.Sample, error) {
		if _, err := t.requirePool(name); err != nil {
			return nil, err
		}
		return sampleColumns.All(t, `FROM pool_samples WHERE model = $1 AND pool = $2 ORDER BY time`, t.UUID, name)
	})
}
