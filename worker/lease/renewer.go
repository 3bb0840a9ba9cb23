// Package lease keeps a controller's lease, and ends those of the controllers that
// have stopped renewing theirs. It is not offered to other programs.
//
// No two clocks are compared. A controller gives up when it has not renewed for
// a while by its own, and the others wait longer, by counting their own renewals.
// So time in which the database was away counts against nobody.
package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	beat = time.Second

	// validity is how long a renewal holds for the controller that made it.
	validity = 6 * time.Second

	// silentBeats is how many renewals of its own, in a row, a controller makes before it
	// deposes one that has made none. They take longer than validity.
	silentBeats = 8

	// Stall is how long a controller that freezes in a write can hold up those of the others.
	Stall = (silentBeats + 2) * beat
)

// Backend is one term of a controller.
type Backend interface {
	// Renew renews the lease, and returns the pulses of the other controllers that hold one.
	Renew(ctx context.Context) ([]peer.Heartbeat, error)

	// Depose ends another's lease, unless its pulse has changed since.
	Depose(ctx context.Context, silent peer.Heartbeat) error
}

// Config is what a keeper needs.
type Config struct {
	Backend Backend
	Logger  loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil {
		return errors.NotValidf("nil Backend")
	}
	return nil
}

// Renewer is the worker that renews a lease. It ends with ErrLeaseLost when that has lapsed.
type Renewer struct {
	catacomb catacomb.Catacomb
	config   Config
	until    atomic.Pointer[time.Time]
}

// New starts a keeper, for a lease that has just been taken.
func New(config Config) (*Renewer, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	k := &Renewer{config: config}
	k.until.Store(new(time.Now().Add(validity)))
	return k, loop.Start(&k.catacomb, k.loop)
}

// Kill asks the keeper to stop.
func (k *Renewer) Kill() { k.catacomb.Kill(nil) }

// Wait returns once the keeper has stopped.
func (k *Renewer) Wait() error { return k.catacomb.Wait() }

// Valid reports whether the lease holds right now. In a process that was frozen, it is
// false before the keeper has noticed.
func (k *Renewer) Valid() bool { return time.Now().Before(*k.until.Load()) }

func (k *Renewer) loop(ctx context.Context) error {
	// Deposing waits its turn among the writes, and no renewal may wait for that.
	ctx, cancel := context.WithCancel(ctx)
	var deposing sync.WaitGroup
	defer deposing.Wait()
	defer cancel()
	var silence map[peer.Heartbeat]int
	for {
		select {
		case <-k.catacomb.Dying():
			return k.catacomb.ErrDying()
		case <-time.After(beat):
		}
		pulses, err := k.renew(ctx)
		if errors.Is(err, provision.ErrLeaseLost) {
			return err
		}
		before := silence
		silence = map[peer.Heartbeat]int{}
		for _, pulse := range pulses {
			if silence[pulse] = before[pulse] + 1; silence[pulse] > silentBeats {
				deposing.Go(func() { k.depose(ctx, pulse) })
			}
		}
	}
}

func (k *Renewer) renew(ctx context.Context) ([]peer.Heartbeat, error) {
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, *k.until.Load())
	defer cancel()
	pulses, err := k.config.Backend.Renew(ctx)
	switch {
	case !k.Valid():
		return nil, errors.Annotatef(provision.ErrLeaseLost, "it was not renewed within %v", validity)
	case err != nil:
		k.config.Logger.Debugf("cannot renew the lease: %v", err)
		return nil, err
	}
	k.until.Store(new(began.Add(validity)))
	return pulses, nil
}

func (k *Renewer) depose(ctx context.Context, silent peer.Heartbeat) {
	k.config.Logger.Warningf("controller %s has not renewed its lease, so its models move", silent.Name)
	ctx, cancel := context.WithTimeout(ctx, validity)
	defer cancel()
	if err := k.config.Backend.Depose(ctx, silent); err != nil {
		k.config.Logger.Warningf("cannot end the lease of controller %s: %v", silent.Name, err)
	}
}
