// Package local is the part of a broker that keeps instances in directories on
// this host. A Runtime does the rest.
//
// An instance is a record, ID.json, and a directory, ID. The record is made
// first and removed last, so nothing exists that a listing would miss.
package local

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/remove"
)

// Runtime runs the instances of a Broker.
type Runtime interface {
	// Check says why it has no such base, or cannot take the settings.
	Check(base string, settings machine.Overrides) error

	// Prepare fills the directory of an instance that has never run.
	Prepare(ctx context.Context, in Instance, agent launch.Agent) error

	// Boot starts the agent's supervisor with console as its output, and sets the
	// instance's Note and Addresses.
	Boot(ctx context.Context, in *Instance, console *os.File) error

	// Halt ends the instance's processes, and frees all that it holds outside its
	// directory. It is also called for an instance that does not run.
	Halt(ctx context.Context, in Instance) error

	// Purge ends the containers of a halted instance that is being destroyed.
	Purge(ctx context.Context, in Instance) error
}

const (
	idPrefix = "croft-"

	// HostBase is the base that has the host's own programs.
	HostBase = "host"

	concurrentDestroys = 8

	// leastMem is what an agent and its supervisor need.
	leastMem = 32 * constraints.MiB
)

// Broker keeps the instances of one Runtime.
type Broker struct {
	dir     string
	runtime Runtime
	locks   sync.Map // of instance.ID to a channel that closes when it is free
}

// NewBroker returns a broker for the instances in dir.
func NewBroker(dir string, runtime Runtime) *Broker {
	return &Broker{dir: dir, runtime: runtime}
}

// HonoursTokens implements environs.Idempotent: the token names the instance.
func (*Broker) HonoursTokens() bool { return true }

// ListsAreConsistent implements environs.Consistent: the record is made first.
func (*Broker) ListsAreConsistent() bool { return true }

// SetConfig implements environs.Environ. A local broker has no settings.
func (*Broker) SetConfig(environs.Config) error { return nil }

// Check implements environs.Checker.
func (b *Broker) Check(spec machine.Spec) error {
	switch arch := spec.Constraints.Arch; {
	case arch != "" && arch != runtime.GOARCH:
		return errors.Errorf("arch=%s cannot be met: the host is %s", arch, runtime.GOARCH)
	case spec.Constraints.Mem != 0 && spec.Constraints.Mem < leastMem:
		return errors.Errorf("mem=%v is too little for an agent; give at least %v", spec.Constraints.Mem, leastMem)
	case len(spec.Constraints.InstanceTypes) > 0:
		return errors.New("there are no instance types here; use cores and mem")
	}
	return b.runtime.Check(spec.Base, spec.Settings)
}

// StartInstance implements environs.InstanceBroker.
func (b *Broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	if err := b.Check(machine.Spec{Constraints: params.Constraints, Base: params.Base, Settings: params.Settings}); err != nil {
		return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
	}
	id := instance.ID(idPrefix + params.Token)
	unlock, err := b.lock(ctx, id)
	if err != nil {
		return instance.Instance{}, err
	}
	defer unlock()

	in, err := b.read(id)
	fresh := errors.Is(err, fs.ErrNotExist)
	if fresh {
		in.Name, in.Tags, in.Constraints = params.Name, params.Tags, params.Constraints
		in.Base, in.Settings = cmp.Or(params.Base, HostBase), params.Settings
		if err = os.MkdirAll(b.dir, 0o700); err == nil {
			err = b.write(&in, reserved)
		}
	}
	if err == nil && in.Stage == reserved {
		err = b.prepare(ctx, &in, params.Agent)
	}
	if err == nil {
		err = b.boot(ctx, &in, fresh)
	}
	if err != nil && fresh && ctx.Err() == nil && b.destroy(ctx, in) == nil {
		err = &environs.Error{Kind: environs.Classify(err).Kind, NothingCreated: true, Err: err}
	}
	if err != nil {
		return instance.Instance{}, err
	}
	return instance.Instance{ID: id, Tags: in.Tags, Note: in.Note, Addresses: in.Addresses}, nil
}

func (b *Broker) prepare(ctx context.Context, in *Instance, agent launch.Agent) error {
	if err := remove.All(in.Dir); err != nil {
		return err
	}
	if err := os.Mkdir(in.Dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := b.runtime.Prepare(ctx, *in, agent); err != nil {
		return err
	}
	return b.write(in, prepared)
}

// boot starts an instance unless it runs. Fresh says that it never has.
func (b *Broker) boot(ctx context.Context, in *Instance, fresh bool) error {
	if in.Stage == booted {
		if in.running() {
			return nil
		}
		if err := b.write(in, prepared); err != nil {
			return err
		}
	}
	if !fresh {
		if err := b.halt(ctx, *in); err != nil {
			return err
		}
	}
	console, err := in.openConsole()
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()
	if err := b.runtime.Boot(ctx, in, console); err != nil {
		return err
	}
	return b.write(in, booted)
}

// Revive implements environs.Reviver.
func (b *Broker) Revive(ctx context.Context, id instance.ID) error {
	return b.with(ctx, id, func(in Instance) error { return b.boot(ctx, &in, false) })
}

// DestroyInstances implements environs.InstanceBroker.
func (b *Broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	var group errgroup.Group
	group.SetLimit(concurrentDestroys)
	for _, id := range ids {
		group.Go(func() error {
			return b.with(ctx, id, func(in Instance) error { return b.destroy(ctx, in) })
		})
	}
	return group.Wait()
}

func (b *Broker) destroy(ctx context.Context, in Instance) error {
	if err := b.halt(ctx, in); err != nil {
		return err
	}
	if err := b.runtime.Purge(ctx, in); err != nil {
		return err
	}
	if err := remove.All(in.Dir); err != nil {
		return err
	}
	return remove.All(in.Dir + ".json")
}

// Instances implements environs.InstanceBroker.
func (b *Broker) Instances(context.Context) ([]instance.Instance, error) {
	files, err := os.ReadDir(b.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Trace(err)
	}
	var all []instance.Instance
	for _, file := range files {
		id, ok := strings.CutSuffix(file.Name(), ".json")
		if !ok {
			continue
		}
		in, err := b.read(instance.ID(id))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		listed := instance.Instance{ID: in.ID, Tags: in.Tags, Note: in.Note, Addresses: in.Addresses}
		if in.Stage != booted {
			listed.Power = instance.Unfinished
		} else if !in.running() {
			listed.Power = instance.Off
		}
		all = append(all, listed)
	}
	return all, nil
}

// with calls fn with an instance to itself, unless the instance does not exist.
func (b *Broker) with(ctx context.Context, id instance.ID, fn func(Instance) error) error {
	unlock, err := b.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	in, err := b.read(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return fn(in)
}

func (b *Broker) lock(ctx context.Context, id instance.ID) (unlock func(), err error) {
	mine := make(chan struct{})
	for ctx.Err() == nil {
		theirs, held := b.locks.LoadOrStore(id, mine)
		if !held {
			return func() { b.locks.Delete(id); close(mine) }, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return nil, errors.Trace(ctx.Err())
}
