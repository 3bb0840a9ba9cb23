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

const (
	// cooldownPerMember spaces the plans of one pool. A plan reads every member, so a large pool
	// whose machines keep changing would otherwise be read without a break. This is a few times
	// what it takes to read one member.
	cooldownPerMember = 30 * time.Microsecond

	// recordClockTick is the resolution of the backend's clock. A plan that is due at some time is
	// made this much later, so that its snapshot shows that the time has come.
	recordClockTick = time.Millisecond
)

// Backend is the record of a model's pools.
type Backend interface {
	// WatchPools sends the name of a pool whenever the pool changes, or anything about its
	// machines that a plan reads.
	WatchPools(ctx context.Context) (watcher.Watcher[string], error)

	// ReconcilePool calls plan with a snapshot of a pool, and carries out the answer in the same
	// transaction. It may call plan more than once, and returns the last answer. It returns the
	// zero step if the pool is gone.
	ReconcilePool(
		ctx context.Context,
		name string,
		plan func(inventory.PoolSnapshot) inventory.PoolStep,
	) (inventory.PoolStep, error)
}

// Config is what a Reconciler needs.
type Config struct {
	Backend Backend

	// Presence knows which of the model's agents are connected.
	Presence *presence.Model

	// CheckSpec refuses a machine that the model's cloud could never start. It is asked about the
	// settings that pools take from stacks. It may be nil.
	CheckSpec func(context.Context, machine.Spec) error
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Presence == nil {
		return errors.NotValidf("nil Backend or Presence")
	}
	return nil
}

// Reconciler is the worker that adds and removes machines until each of a model's pools is as it
// was declared.
type Reconciler struct {
	catacomb catacomb.Catacomb
	config   Config

	// schedule has the time of each pool's next plan, by the pool's name.
	schedule deadlines.Queue[string]
	pools    map[string]poolMemory
}

// A poolMemory is what the reconciler remembers of a pool between two plans. None of it is stored,
// and a restart may lose it.
type poolMemory struct {
	pauses   healingPauses
	settings settingsCheck

	// cooldownEnds is the earliest time at which a change leads to the next plan.
	cooldownEnds time.Time
}

// NewReconciler starts a Reconciler.
func NewReconciler(config Config) (*Reconciler, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	r := &Reconciler{config: config, pools: map[string]poolMemory{}}
	if err := loop.Start(&r.catacomb, r.loop); err != nil {
		return nil, errors.Trace(err)
	}
	return r, nil
}

// Kill asks the reconciler to stop.
func (r *Reconciler) Kill() { r.catacomb.Kill(nil) }

// Wait returns once the reconciler has stopped.
func (r *Reconciler) Wait() error { return r.catacomb.Wait() }

func (r *Reconciler) loop(ctx context.Context) error {
	pools, err := r.config.Backend.WatchPools(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch pools")
	}
	if err := r.catacomb.Add(pools); err != nil {
		return errors.Trace(err)
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-r.catacomb.Dying():
			return r.catacomb.ErrDying()
		case changed, ok := <-pools.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			for _, name := range changed.Keys {
				r.schedule.Set(name, r.pools[name].cooldownEnds)
			}
		case <-timer.C:
		}

		for _, name := range r.schedule.Due(time.Now()) {
			if err := r.reconcile(ctx, name); err != nil {
				return errors.Annotatef(err, "cannot reconcile pool %q", name)
			}
		}

		timer.Stop()
		if r.schedule.Len() > 0 {
			timer.Reset(time.Until(r.schedule.Next()))
		}
	}
}

// reconcile has one pool take one step, and schedules its next plan.
func (r *Reconciler) reconcile(ctx context.Context, name string) error {
	pausesBefore := r.pools[name].pauses
	settingsBefore := r.pools[name].settings.asked(ctx, r.config.CheckSpec)
	var memory poolMemory
	planStep := func(snapshot inventory.PoolSnapshot) inventory.PoolStep {
		settings := settingsBefore.following(snapshot.Pool)
		snapshot.Pool = settings.restrain(snapshot.Pool)

		// Awake is read after the snapshot's time, so that no freeze of the controller can fall
		// between the two unnoticed.
		agents := agentPresence{awake: r.config.Presence.Awake(), connected: r.connected}
		step, pauses := plan(snapshot, agents, pausesBefore)
		if settings.verdict == unasked {
			step.Again = snapshot.Now
		}

		cooldown := time.Duration(len(snapshot.Members)) * cooldownPerMember
		memory = poolMemory{pauses: pauses, settings: settings, cooldownEnds: time.Now().Add(cooldown)}
		return step
	}

	step, err := r.config.Backend.ReconcilePool(ctx, name, planStep)
	if err != nil {
		return errors.Trace(err)
	}
	if step.Again.IsZero() {
		delete(r.pools, name) // The pool is gone.
		return nil
	}
	r.pools[name] = memory
	r.schedule.Set(name, step.Again.Add(recordClockTick))
	return nil
}

func (r *Reconciler) connected(id machine.ID) bool {
	return r.config.Presence.Status(id).Connected
}
