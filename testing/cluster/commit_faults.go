package cluster

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// The workers get the real state as their backend, with each method that writes wrapped here. A test
// can then fail, delay or repeat a write, and a crash or a freeze takes effect between two writes.

// A CommitFault stands around each write of a worker, as a simcloud.Fault does around a call to the
// cloud. It calls proceed to let the write happen. Changes is nil unless a provisioner writes.
type CommitFault func(changes []provision.Change, proceed func() error) error

// SetCommitFault sets the fault, or with nil ends it.
func (c *Cluster) SetCommitFault(fault CommitFault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commitFault = fault
}

// ObservePools has observe called with every step that is planned for a pool, and its snapshot.
func (c *Cluster) ObservePools(observe func(inventory.PoolSnapshot, inventory.PoolStep)) {
	c.planObserver.Store(&observe)
}

// writeThroughFaults makes one write of a run's. It waits while the controller is frozen, and fails
// once the run has crashed.
func (c *Cluster) writeThroughFaults(run *Controller, changes []provision.Change, write func() error) error {
	c.mu.Lock()
	fault := c.commitFault
	thawed := c.thawed
	c.mu.Unlock()
	if thawed != nil {
		<-thawed
	}

	proceed := func() error {
		if err := run.ctx.Err(); err != nil {
			return err
		}
		return write()
	}
	if fault == nil || run.Crashed() {
		return proceed()
	}
	return fault(changes, proceed)
}

// A faultyModel is a model's state whose writes pass through the cluster's faults.
type faultyModel struct {
	*state.Model
	cluster *Cluster
	run     *Controller
}

func (c *Cluster) faultyModel(run *Controller, modelUUID model.UUID) faultyModel {
	return faultyModel{Model: run.State.Model(modelUUID), cluster: c, run: run}
}

func (m faultyModel) Enforce(ctx context.Context, missed []provision.MissedDeadline) error {
	return m.cluster.writeThroughFaults(m.run, nil, func() error {
		return m.Model.Enforce(ctx, missed)
	})
}

func (m faultyModel) ReconcilePool(
	ctx context.Context,
	name string,
	plan func(inventory.PoolSnapshot) inventory.PoolStep,
) (inventory.PoolStep, error) {
	observedPlan := func(snapshot inventory.PoolSnapshot) inventory.PoolStep {
		step := plan(snapshot)
		if observe := m.cluster.planObserver.Load(); observe != nil {
			(*observe)(snapshot, step)
		}
		return step
	}

	var step inventory.PoolStep
	err := m.cluster.writeThroughFaults(m.run, nil, func() error {
		var err error
		step, err = m.Model.ReconcilePool(ctx, name, observedPlan)
		return err
	})
	return step, err
}

func (m faultyModel) provisionerOf(owner machine.Owner) faultyProvisioner {
	return faultyProvisioner{Provisioner: m.Provisioner(owner), cluster: m.cluster, run: m.run}
}

// A faultyProvisioner is a provisioner's backend whose commits pass through the cluster's faults.
type faultyProvisioner struct {
	*state.Provisioner
	cluster *Cluster
	run     *Controller
}

func (p faultyProvisioner) Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error) {
	var results []provision.Result
	err := p.cluster.writeThroughFaults(p.run, changes, func() error {
		var err error
		results, err = p.Provisioner.Commit(ctx, changes)
		return err
	})
	return results, err
}
