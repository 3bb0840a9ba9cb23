package environs

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
)

// InstanceBroker starts, lists and destroys instances. Its methods are called concurrently, and
// should return soon after their context ends. Any of them may return an [Error], which tells
// Croft what to do about the failure.
type InstanceBroker interface {
	// StartInstance creates one instance, which must have params.Tags from its first moment.
	// StartInstance need not wait for the instance to boot.
	StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error)

	// DestroyInstances destroys instances. An instance that is already gone is no error.
	DestroyInstances(ctx context.Context, ids []instance.ID) error

	// Instances lists all instances that have the tags in [OpenParams.Owner], each with its tags.
	// A partial list may be returned only together with an [Unlisted] error. The list may lag
	// behind recent changes, and may include the instances of other owners.
	Instances(ctx context.Context) ([]instance.Instance, error)
}

// Idempotent is an optional interface for a broker on which a start can safely be repeated.
type Idempotent interface {
	// HonoursTokens reports whether a second start with the same token returns the instance of
	// the first start, and finishes setting that instance up if need be.
	HonoursTokens() bool
}

// Consistent is an optional interface for a broker whose lists do not lag.
type Consistent interface {
	// ListsAreConsistent reports whether a list shows every instance that was made by a start
	// which ended before the list began. If such a list has no instance for a failed start, the
	// start stops counting against the limits at once, and not only after provision-timeout.
	ListsAreConsistent() bool
}

// Zoned is an optional interface for a broker whose cloud may have zones.
type Zoned interface {
	// Zones lists the zones in which instances can start. If there are any, Croft names one of
	// them in every start.
	Zones(ctx context.Context) ([]string, error)
}

// Reviver is an optional interface for a broker whose instances stop when their host does.
type Reviver interface {
	// Revive boots an instance that is off, and keeps its files. A provisioner that is starting
	// up revives each of its instances that is off. A pool tries to revive an instance before it
	// replaces the instance.
	Revive(ctx context.Context, id instance.ID) error
}

// PowerSwitch is an optional interface for a broker that can turn instances off and on again. Both keep an
// instance's disk, and are no error for an instance that already has that power.
type PowerSwitch interface {
	// CheckPower says why this cloud cannot do so after all, or returns nil. It must not call the cloud.
	CheckPower() error

	// PowerOff shuts an instance down. From its return on, lists should show the instance as off.
	PowerOff(ctx context.Context, id instance.ID) error

	// PowerOn boots an instance, and need not wait for its agent.
	PowerOn(ctx context.Context, id instance.ID) error
}

// VolumeKeeper is an optional interface for a broker that can give instances volumes. Such a broker's
// StartInstance makes each of its Volumes that does not exist yet, so that every user may write in it.
type VolumeKeeper interface {
	// DestroyVolume deletes a volume with all that is in it. One that does not exist is no error. It fails
	// while an instance has the volume.
	DestroyVolume(ctx context.Context, id instance.VolumeID) error
}

// Checker is an optional interface for a broker that can refuse a machine before it is recorded.
type Checker interface {
	// Check returns an error if no instance could meet the spec. Check must not call the cloud.
	Check(spec machine.Spec) error
}

// Verifier is an optional interface for a broker that can test its settings and its credential.
type Verifier interface {
	// Verify calls the cloud, but changes nothing there. Croft calls Verify before it records a
	// new cloud, or a change to a cloud.
	Verify(ctx context.Context) error
}

// ConsoleReader is an optional interface for a broker that can read an instance's console. Croft
// uses the console to explain why an instance's agent never joined.
type ConsoleReader interface {
	// Console returns the latest output on an instance's console.
	Console(ctx context.Context, id instance.ID) (string, error)
}

// ConsoleFollower is an optional interface for a broker whose consoles are cheap to read, such as files
// on this host. Croft asks about each instance once a second, and adds the answer to its machine's log.
type ConsoleFollower interface {
	// ConsoleAfter returns the whole lines that an instance has printed after an offset in its console,
	// and the offset at which they end. Of a long output, it may return only the latest lines.
	ConsoleAfter(ctx context.Context, id instance.ID, offset int64) (lines string, end int64, err error)
}

// EndReporter is an optional interface for a broker whose cloud remembers why an instance has ended.
type EndReporter interface {
	// EndReasons returns the cloud's reason for each of the instances that it knows to have ended,
	// and leaves out the others. Croft asks when a sweep lacks the instances of machines, and shows
	// each reason in its machine's status and history.
	EndReasons(ctx context.Context, ids []instance.ID) (map[instance.ID]string, error)
}
