// Package local is the broker that the cloud types oci, qemu and process share. It keeps instances in
// directories on this host, and leaves it to a [Runtime] to run them.
//
// An instance is a record, ID.json, and a directory, ID. The record is written first and removed
// last, so nothing exists that a list would miss. Begin reading at [Broker.StartInstance].
package local

import (
	"context"
	"io/fs"
	"os"
	"runtime"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/remove"
)

// Runtime runs the instances of a Broker. The broker never makes two calls at once for the same
// instance.
type Runtime interface {
	// Check returns an error if the runtime has no such base, or cannot meet the rest of a spec.
	Check(spec machine.Spec) error

	// Prepare fills the empty directory of an instance that has never run.
	Prepare(ctx context.Context, inst Instance, agent launch.Agent) error

	// Boot starts the agent's supervisor with console as its output, and sets the instance's Note
	// and Addresses. The instance counts as running for as long as a process has console open.
	Boot(ctx context.Context, inst *Instance, console *os.File) error

	// Halt ends the instance's processes, and frees all that the instance holds outside its
	// directory. Halt is also called for an instance that does not run.
	Halt(ctx context.Context, inst Instance) error

	// Release ends the containers that a machine has started inside the instance, and frees what the
	// instance keeps from boot to boot. It is called after Halt, when the instance is being destroyed.
	Release(ctx context.Context, inst Instance) error
}

const (
	// HostBase is the default base, on which an instance has the host's own programs.
	HostBase = "host"

	concurrentDestroys = 8

	// minMem is the memory that an agent and its supervisor need.
	minMem = 32 * constraints.MiB
)

// Broker is an environs.Environ for the instances of one Runtime.
type Broker struct {
	dir     string
	runtime Runtime
	locks   instanceLocks
}

// NewBroker returns a broker for the instances in dir.
func NewBroker(dir string, runtime Runtime) *Broker {
	return &Broker{dir: dir, runtime: runtime}
}

// HonoursTokens implements environs.Idempotent. An instance's id is made from its token.
func (*Broker) HonoursTokens() bool { return true }

// ListsAreConsistent implements environs.Consistent. A start writes the record before all else.
func (*Broker) ListsAreConsistent() bool { return true }

// SetConfig implements environs.Environ. The broker itself has no settings.
func (*Broker) SetConfig(environs.Config) error { return nil }

// Check implements environs.Checker.
func (b *Broker) Check(spec machine.Spec) error {
	wanted := spec.Constraints
	switch {
	case wanted.Arch != "" && wanted.Arch != runtime.GOARCH:
		return errors.Errorf("arch=%s cannot be met: the host is %s", wanted.Arch, runtime.GOARCH)
	case wanted.Mem != 0 && wanted.Mem < minMem:
		return errors.Errorf("mem=%v is too little for an agent; give at least %v", wanted.Mem, minMem)
	case len(wanted.InstanceTypes) > 0:
		return errors.New("there are no instance types here; use cores and mem")
	}
	return b.runtime.Check(spec)
}

// Instances implements environs.InstanceBroker. The list has the instances of every owner. Every
// sweep calls it, so it also trims their consoles.
func (b *Broker) Instances(context.Context) ([]instance.Instance, error) {
	records, err := b.Records()
	if err != nil {
		return nil, err
	}
	var all []instance.Instance
	for _, inst := range records {
		inst.trimConsole()
		all = append(all, inst.describe(inst.power()))
	}
	return all, nil
}

// Revive implements environs.Reviver.
func (b *Broker) Revive(ctx context.Context, id instance.ID) error {
	return b.withInstance(ctx, id, func(inst Instance) error { return b.ensureRunning(ctx, &inst) })
}

// IfRunning calls action for an instance that runs, as the broker would call its runtime.
func (b *Broker) IfRunning(ctx context.Context, id instance.ID, action func(Instance) error) error {
	return b.withInstance(ctx, id, func(inst Instance) error {
		if inst.power() != instance.On {
			return nil
		}
		return action(inst)
	})
}

// DestroyInstances implements environs.InstanceBroker.
func (b *Broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	var group errgroup.Group
	group.SetLimit(concurrentDestroys)
	for _, id := range ids {
		group.Go(func() error {
			return b.withInstance(ctx, id, func(inst Instance) error { return b.destroy(ctx, inst) })
		})
	}
	return group.Wait()
}

// destroy removes an instance, whose lock the caller holds. The record goes last, so an instance
// whose destroy fails is still listed.
func (b *Broker) destroy(ctx context.Context, inst Instance) error {
	if err := b.halt(ctx, inst); err != nil {
		return err
	}
	if err := b.runtime.Release(ctx, inst); err != nil {
		return err
	}
	if err := remove.All(inst.Dir); err != nil {
		return err
	}
	return remove.All(inst.recordPath())
}

// withInstance locks an instance, and calls action with its record. If there is no such instance,
// withInstance does nothing and returns nil.
func (b *Broker) withInstance(ctx context.Context, id instance.ID, action func(Instance) error) error {
	unlock, err := b.locks.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()

	inst, err := b.readRecord(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return action(inst)
}
