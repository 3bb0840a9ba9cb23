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

// Type is the name of the cloud type, which is also a container type.
const Type = "sim"

// Provider is the environs.Provider through which Croft calls a Cloud.
type Provider struct {
	Cloud *Cloud

	// Host is the instance inside which the provider starts containers. It is empty for a
	// provider that starts the cloud's own instances.
	Host instance.ID

	// Caller is copied into each Call, so that a Fault can tell who makes the call.
	Caller string
}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:       Type,
		Containers: true,
		Settings:   []environs.Setting{{Name: "region", Fixed: true}, {Name: "flavour"}},
	}
}

// Open implements environs.Provider.
func (p Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	// A host that does not exist has the serial 0, which no instance ever has.
	host, _ := p.Cloud.Instance(p.Host)
	b := &broker{cloud: p.Cloud, host: hostRef{id: p.Host, serial: host.Serial}, caller: p.Caller}
	b.environConfig.Store(&params.Config)

	if p.Cloud.currentConfig().Boots {
		return revivingBroker{broker: b}, nil
	}
	if p.Cloud.currentConfig().EndReason != "" {
		return endReportingBroker{broker: b}, nil
	}
	return b, nil
}

// A broker is the environs.Environ of a Cloud.
type broker struct {
	cloud  *Cloud
	host   hostRef
	caller string

	environConfig atomic.Pointer[environs.Config]
}

// A revivingBroker is a broker that is also an environs.Reviver, and an environs.PowerSwitch.
type revivingBroker struct{ *broker }

// Revive implements environs.Reviver.
func (b revivingBroker) Revive(ctx context.Context, id instance.ID) error {
	call := Call{Verb: Boot, IDs: []instance.ID{id}}
	return b.perform(ctx, call, 0, func() { b.cloud.SetPower(id, instance.On) })
}

// CheckPower implements environs.PowerSwitch.
func (revivingBroker) CheckPower() error { return nil }

// PowerOn implements environs.PowerSwitch.
func (b revivingBroker) PowerOn(ctx context.Context, id instance.ID) error { return b.Revive(ctx, id) }

// PowerOff implements environs.PowerSwitch.
func (b revivingBroker) PowerOff(ctx context.Context, id instance.ID) error {
	call := Call{Verb: Halt, IDs: []instance.ID{id}}
	return b.perform(ctx, call, 0, func() { b.cloud.halt(id) })
}

// An endReportingBroker is a broker that is also an environs.EndReporter.
type endReportingBroker struct{ *broker }

// EndReasons implements environs.EndReporter.
func (b endReportingBroker) EndReasons(_ context.Context, ids []instance.ID) (map[instance.ID]string, error) {
	reasons := map[instance.ID]string{}
	for _, id := range ids {
		if _, exists := b.cloud.Instance(id); !exists {
			reasons[id] = b.cloud.currentConfig().EndReason
		}
	}
	return reasons, nil
}

// SetConfig implements environs.Environ.
func (b *broker) SetConfig(config environs.Config) error {
	b.environConfig.Store(&config)
	return nil
}

// HonoursTokens implements environs.Idempotent.
func (b *broker) HonoursTokens() bool { return b.cloud.currentConfig().HonoursTokens }

// ListsAreConsistent implements environs.Consistent.
func (b *broker) ListsAreConsistent() bool { return b.cloud.currentConfig().Consistent }

// Zones implements environs.Zoned. Containers have no zones.
func (b *broker) Zones(context.Context) ([]string, error) {
	if b.host.id != "" {
		return nil, nil
	}
	return b.cloud.currentConfig().Zones, nil
}

// StartInstance implements environs.InstanceBroker.
func (b *broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	config := b.cloud.currentConfig()
	b.cloud.startsInFlight.Add(1)
	defer b.cloud.startsInFlight.Add(-1)

	var started instance.Instance
	err := b.perform(ctx, Call{Verb: Start, Params: params}, config.Latency, func() {
		started = b.cloud.start(b.host, params)
	})
	if err != nil {
		return instance.Instance{}, err
	}
	if config.Amend != nil {
		config.Amend(&started)
	}
	return started, nil
}

// DestroyInstances implements environs.InstanceBroker.
func (b *broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	return b.perform(ctx, Call{Verb: Destroy, IDs: ids}, 0, func() { b.cloud.destroy(ids...) })
}

// Instances implements environs.InstanceBroker. The list has the instances of every owner. If the
// fault returns an environs.Unlisted, the list lacks the zones which that error names.
func (b *broker) Instances(ctx context.Context) ([]instance.Instance, error) {
	var all []instance.Instance
	err := b.perform(ctx, Call{Verb: List}, 0, func() { all = b.cloud.list() })
	if unlisted, ok := errors.AsType[*environs.Unlisted](err); ok {
		isUnlisted := func(inst instance.Instance) bool { return slices.Contains(unlisted.Zones, inst.Zone) }
		return slices.DeleteFunc(all, isUnlisted), err
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// perform counts a call, waits for its latency, and then runs its effect. If the cloud has a
// fault, the fault decides whether and when the effect runs.
func (b *broker) perform(ctx context.Context, call Call, latency time.Duration, effect func()) error {
	b.cloud.countCall(call.Verb)
	if latency > 0 {
		select {
		case <-time.After(latency):
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}

	fault := b.cloud.currentConfig().Fault
	if fault == nil {
		effect()
		return nil
	}
	call.Secrets = b.environConfig.Load().Secrets
	call.Caller = b.caller
	return fault(ctx, call, effect)
}
