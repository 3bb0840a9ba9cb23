package simcloud

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// Type is the cloud's type, also as a container type.
const Type = "sim"

// Provider is a way into a cloud.
type Provider struct {
	Cloud *Cloud

	// Host is the instance inside which it starts containers, if any.
	Host instance.ID

	// Caller tells a fault who makes a call.
	Caller string
}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{Type: Type, Containers: true, Settings: []environs.Setting{{Name: "region", Fixed: true}, {Name: "flavour"}}}
}

// Open implements environs.Provider.
func (p Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	host, _ := p.Cloud.Instance(p.Host)
	b := &broker{cloud: p.Cloud, host: p.Host, hostSerial: host.Serial, caller: p.Caller}
	if b.behaviour().Boots {
		return booter{broker: b}, b.SetConfig(params.Config)
	}
	return b, b.SetConfig(params.Config)
}

type broker struct {
	cloud  *Cloud
	host   instance.ID
	caller string

	// hostSerial tells the host from a later instance with its id.
	hostSerial int

	config atomic.Pointer[environs.Config]
}

// A booter is a broker that is also an environs.Reviver.
type booter struct{ *broker }

func (b booter) Revive(ctx context.Context, id instance.ID) error {
	return b.call(ctx, Call{Verb: Boot, IDs: []instance.ID{id}}, 0, func() {
		if in := b.cloud.instances[id]; in != nil {
			in.Power = instance.On
		}
	})
}

func (b *broker) SetConfig(config environs.Config) error {
	b.config.Store(&config)
	return nil
}

func (b *broker) behaviour() Config {
	return locked(b.cloud, func() Config { return b.cloud.config })
}

func (b *broker) HonoursTokens() bool { return b.behaviour().HonoursTokens }

func (b *broker) ListsAreConsistent() bool { return b.behaviour().Consistent }

func (b *broker) Zones(context.Context) ([]string, error) {
	if b.host != "" {
		return nil, nil
	}
	return b.behaviour().Zones, nil
}

// call runs effect, with the cloud locked, unless the fault says otherwise.
func (b *broker) call(ctx context.Context, call Call, latency time.Duration, effect func()) error {
	b.cloud.change(func() { b.cloud.calls[call.Verb]++ })
	if latency > 0 {
		select {
		case <-time.After(latency):
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	call.Secrets = b.config.Load().Secrets
	call.Caller = b.caller
	if fault := b.behaviour().Fault; fault != nil {
		return fault(ctx, call, func() { b.cloud.change(effect) })
	}
	b.cloud.change(effect)
	return nil
}

func (b *broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	c, config := b.cloud, b.behaviour()
	c.change(func() { c.starting++ })
	defer c.change(func() { c.starting-- })
	var started instance.Instance
	if err := b.call(ctx, Call{Verb: Start, Params: params}, config.Latency, func() { started = c.start(b.host, b.hostSerial, params) }); err != nil {
		return instance.Instance{}, err
	}
	if config.Amend != nil {
		config.Amend(&started)
	}
	return started, nil
}

func (b *broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	return b.call(ctx, Call{Verb: Destroy, IDs: ids}, 0, func() {
		for _, id := range ids {
			b.cloud.destroy(id)
		}
	})
}

// Instances lists every owner's instances.
func (b *broker) Instances(ctx context.Context) ([]instance.Instance, error) {
	var all []instance.Instance
	err := b.call(ctx, Call{Verb: List}, 0, func() { all = b.cloud.list() })
	if gap, ok := errors.AsType[*environs.Unlisted](err); ok {
		return slices.DeleteFunc(all, func(in instance.Instance) bool { return slices.Contains(gap.Zones, in.Zone) }), err
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Refusal returns an error of a kind, which vouches that nothing was made.
func Refusal(kind environs.ErrorKind, err error) error {
	return &environs.Error{Kind: kind, NothingCreated: true, Err: err}
}

// On returns a fault that applies to one kind of call, and lets the others be.
func On(verb Verb, fault Fault) Fault {
	return func(ctx context.Context, call Call, proceed func()) error {
		if call.Verb == verb {
			return fault(ctx, call, proceed)
		}
		proceed()
		return nil
	}
}

// Refuse returns a fault that fails the calls of one kind for which refusal
// returns an error.
func Refuse(verb Verb, refusal func(Call) error) Fault {
	return On(verb, func(_ context.Context, call Call, proceed func()) error {
		err := refusal(call)
		if err == nil {
			proceed()
		}
		return err
	})
}
