// Package pool keeps each pool as it was declared: it scales, heals and rolls it.
// It is not offered to other programs.
package pool

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/deadlines"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of a model's pools.
type Backend interface {
	// WatchPools watches the pools, and all that a plan reads of their machines.
	WatchPools(ctx context.Context) (watcher.Watcher[string], error)

	// ReconcilePool shows plan a pool with its machines, and carries out the answer in the
	// same transaction. It returns the zero step if the pool is gone.
	ReconcilePool(ctx context.Context, name string, plan func(inventory.PoolSnapshot) inventory.PoolStep) (inventory.PoolStep, error)
}

// Config is what a keeper needs.
type Config struct {
	Backend  Backend
	Presence *presence.Model
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Presence == nil {
		return errors.NotValidf("nil Backend or Presence")
	}
	return nil
}

// Reconciler adds and removes machines until each pool is as it was declared.
type Reconciler struct {
	catacomb catacomb.Catacomb
	config   Config

	// visits has when each pool is next looked at.
	visits deadlines.Queue[string]
	pools  map[string]memory
}

// A memory is what the keeper has of a pool between two looks. It can do without.
type memory struct {
	agents

	// rest is until when a large pool is left alone.
	rest time.Time
}

// NewReconciler starts a keeper.
func NewReconciler(config Config) (*Reconciler, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	k := &Reconciler{config: config, pools: map[string]memory{}}
	return k, loop.Start(&k.catacomb, k.loop)
}

// Kill asks the keeper to stop.
func (k *Reconciler) Kill() { k.catacomb.Kill(nil) }

// Wait returns once the keeper has stopped.
func (k *Reconciler) Wait() error { return k.catacomb.Wait() }

func (k *Reconciler) loop(ctx context.Context) error {
	pools, err := k.config.Backend.WatchPools(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch pools")
	}
	if err := k.catacomb.Add(pools); err != nil {
		return errors.Trace(err)
	}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-k.catacomb.Dying():
			return k.catacomb.ErrDying()
		case changed, ok := <-pools.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			for _, name := range changed.Keys {
				k.visits.Set(name, k.pools[name].rest)
			}
		case <-alarm.C:
		}
		for _, name := range k.visits.Due(time.Now()) {
			if err := k.tend(ctx, name); err != nil {
				return errors.Annotatef(err, "cannot tend pool %q", name)
			}
		}
		if alarm.Stop(); k.visits.Len() > 0 {
			alarm.Reset(time.Until(k.visits.Next()))
		}
	}
}

func (k *Reconciler) tend(ctx context.Context, name string) error {
	before, after := k.pools[name], memory{}
	before.connected = func(id machine.ID) bool { return k.config.Presence.Status(id).Connected }
	step, err := k.config.Backend.ReconcilePool(ctx, name, func(roster inventory.PoolSnapshot) (step inventory.PoolStep) {
		// This is read after the roster's time, so that no freeze can fall between the two unnoticed.
		before.awake = k.config.Presence.Awake()
		step, after.agents = plan(roster, before.agents)
		// A look reads every member, so a large pool whose machines keep changing gets fewer.
		after.rest = time.Now().Add(time.Duration(len(roster.Members)) * restForEach)
		return step
	})
	if step.Again.IsZero() {
		delete(k.pools, name)
		return err
	}
	k.pools[name] = after
	k.visits.Set(name, step.Again.Add(time.Millisecond)) // the record's clock counts no less
	return err
}

// restForEach is a few times what it takes to read one member.
const restForEach = 30 * time.Microsecond
