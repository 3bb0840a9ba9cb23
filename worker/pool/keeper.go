// Package pool keeps each pool at its count. It is not offered to other programs.
package pool

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of a model's pools.
type Backend interface {
	// WatchPools watches the pools, and the lives of their machines.
	WatchPools(ctx context.Context) (watcher.Watcher[string], error)

	// ResizePool shows plan a pool with its live machines and containers, and
	// carries out the answer in the same transaction.
	ResizePool(ctx context.Context, name string, plan func(model.Pool, []machine.Machine) model.Resize) error
}

// Config is what a keeper needs.
type Config struct {
	Backend Backend
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil {
		return errors.NotValidf("nil Backend")
	}
	return nil
}

// Keeper adds and removes machines until each pool is as it was declared.
type Keeper struct {
	catacomb catacomb.Catacomb
	config   Config
}

// NewKeeper starts a keeper.
func NewKeeper(config Config) (*Keeper, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	k := &Keeper{config: config}
	return k, loop.Start(&k.catacomb, k.loop)
}

// Kill asks the keeper to stop.
func (k *Keeper) Kill() { k.catacomb.Kill(nil) }

// Wait returns once the keeper has stopped.
func (k *Keeper) Wait() error { return k.catacomb.Wait() }

func (k *Keeper) loop(ctx context.Context) error {
	pools, err := k.config.Backend.WatchPools(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch pools")
	}
	return loop.Follow(&k.catacomb, pools, func(names []string) error {
		for _, name := range names {
			if err := k.config.Backend.ResizePool(ctx, name, plan); err != nil {
				return errors.Annotatef(err, "cannot resize pool %q", name)
			}
		}
		return nil
	})
}
