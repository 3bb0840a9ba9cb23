package local

import (
	"cmp"
	"context"
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/remove"
)

// StartInstance implements environs.InstanceBroker. It takes an instance through the stages
// reserved, prepared and booted. A repeated start goes on from the stage that the record has.
func (b *Broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	spec := machine.Spec{Constraints: params.Constraints, Base: params.Base, Settings: params.Settings}
	if err := b.Check(spec); err != nil {
		return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
	}

	id := instance.ID(idPrefix + params.Token)
	unlock, err := b.locks.lock(ctx, id)
	if err != nil {
		return instance.Instance{}, err
	}
	defer unlock()

	inst, err := b.readRecord(id)
	if errors.Is(err, fs.ErrNotExist) {
		return b.startNew(ctx, id, params)
	}
	if err != nil {
		return instance.Instance{}, err
	}
	return b.resumeStart(ctx, inst, params.Agent)
}

// startNew makes and boots an instance that has no record yet.
func (b *Broker) startNew(ctx context.Context, id instance.ID, params launch.Params) (instance.Instance, error) {
	inst, err := b.blankRecord(id)
	if err != nil {
		return instance.Instance{}, &environs.Error{NothingCreated: true, Err: err}
	}
	inst.Name = params.Name
	inst.Tags = params.Tags
	inst.Constraints = params.Constraints
	inst.Base = cmp.Or(params.Base, HostBase)
	inst.Settings = params.Settings
	for _, volume := range params.Volumes {
		inst.Volumes = append(inst.Volumes, Volume(volume))
	}

	if err := b.create(ctx, &inst, params.Agent); err != nil {
		return instance.Instance{}, b.undoStart(ctx, inst, err)
	}
	return inst.describe(instance.On), nil
}

// create takes a new instance through all of its stages.
func (b *Broker) create(ctx context.Context, inst *Instance, agent launch.Agent) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := inst.saveStage(reserved); err != nil {
		return err
	}
	if err := b.prepare(ctx, inst, agent); err != nil {
		return err
	}
	return b.boot(ctx, inst)
}

// undoStart destroys what the failed first start of an instance has made, and returns the error
// for that start. The error promises that nothing was created only if the destroy succeeded.
func (b *Broker) undoStart(ctx context.Context, inst Instance, startErr error) error {
	if ctx.Err() != nil {
		// The instance stays listed, for a later start to finish or for a sweep to destroy.
		return startErr
	}
	if destroyErr := b.destroy(ctx, inst); destroyErr != nil {
		return startErr
	}
	return &environs.Error{Kind: environs.Classify(startErr).Kind, NothingCreated: true, Err: startErr}
}

// resumeStart finishes an instance that an earlier start with the same token has recorded.
func (b *Broker) resumeStart(ctx context.Context, inst Instance, agent launch.Agent) (instance.Instance, error) {
	if inst.Stage == reserved {
		// The start that was cut short may have left something mounted in the directory.
		if err := b.halt(ctx, inst); err != nil {
			return instance.Instance{}, err
		}
		if err := b.prepare(ctx, &inst, agent); err != nil {
			return instance.Instance{}, err
		}
	}
	if err := b.ensureRunning(ctx, &inst); err != nil {
		return instance.Instance{}, err
	}
	return inst.describe(instance.On), nil
}

// prepare has the runtime fill the instance's directory.
func (b *Broker) prepare(ctx context.Context, inst *Instance, agent launch.Agent) error {
	// An earlier start may have been cut short while it filled the directory.
	if err := remove.All(inst.Dir); err != nil {
		return err
	}
	if err := os.Mkdir(inst.Dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := b.runtime.Prepare(ctx, *inst, agent); err != nil {
		return err
	}
	return inst.saveStage(prepared)
}

// ensureRunning boots an instance that may have run before, unless the instance runs now.
func (b *Broker) ensureRunning(ctx context.Context, inst *Instance) error {
	if inst.Stage == booted {
		if inst.isRunning() {
			return nil
		}
		// If the new boot is cut short, the instance must be listed as unfinished.
		if err := inst.saveStage(prepared); err != nil {
			return err
		}
	}
	// Halting clears away whatever an earlier boot has left.
	if err := b.halt(ctx, *inst); err != nil {
		return err
	}
	return b.boot(ctx, inst)
}

// boot has the runtime start an instance of which no process runs.
func (b *Broker) boot(ctx context.Context, inst *Instance) error {
	console, err := inst.openLockedConsole()
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()

	if err := b.runtime.Boot(ctx, inst, console); err != nil {
		return err
	}
	return inst.saveStage(booted)
}
