package cluster

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// A CommitFault stands around each write of a worker, as a simcloud.Fault does
// around a call. Changes are those of a provisioner, and nil for any other worker.
type CommitFault func(changes []provision.Change, proceed func() error) error

// SetCommitFault sets the fault, or with nil ends it.
func (c *Cluster) SetCommitFault(fault CommitFault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

// A gate passes the writes of one run through the fault.
type gate struct {
	cluster *Cluster
	run     *Controller
}

func (g gate) write(changes []provision.Change, write func() error) error {
	g.cluster.mu.Lock()
	fault, thawed := g.cluster.fault, g.cluster.thawed
	g.cluster.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
	proceed := func() error {
		if err := g.run.ctx.Err(); err != nil {
			return err
		}
		return write()
	}
	if fault == nil || g.run.Crashed() {
		return proceed()
	}
	return fault(changes, proceed)
}

type modelBackend struct {
	*state.Model
	gate gate
}

func (b modelBackend) Enforce(ctx context.Context, lapses []provision.MissedDeadline) error {
	return b.gate.write(nil, func() error { return b.Model.Enforce(ctx, lapses) })
}

func (b modelBackend) ReconcilePool(ctx context.Context, name string, plan func(inventory.PoolSnapshot) inventory.PoolStep) (step inventory.PoolStep, err error) {
	err = b.gate.write(nil, func() (err error) {
		step, err = b.Model.ReconcilePool(ctx, name, func(roster inventory.PoolSnapshot) inventory.PoolStep {
			planned := plan(roster)
			b.gate.cluster.witness(roster, planned)
			return planned
		})
		return err
	})
	return step, err
}

// WitnessPools has every plan of a pool keeper shown to a function, with what it was made from.
func (c *Cluster) WitnessPools(see func(inventory.PoolSnapshot, inventory.PoolStep)) {
	c.poolWitness.Store(&see)
}

func (c *Cluster) witness(roster inventory.PoolSnapshot, step inventory.PoolStep) {
	if see := c.poolWitness.Load(); see != nil {
		(*see)(roster, step)
	}
}

func (b modelBackend) provisioner(owner machine.Owner) provisionerBackend {
	return provisionerBackend{Provisioner: b.Provisioner(owner), gate: b.gate}
}

type provisionerBackend struct {
	*state.Provisioner
	gate gate
}

func (b provisionerBackend) Commit(ctx context.Context, changes []provision.Change) (results []provision.Result, err error) {
	err = b.gate.write(changes, func() (err error) {
		results, err = b.Provisioner.Commit(ctx, changes)
		return err
	})
	return results, err
}
