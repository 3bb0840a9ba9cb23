// Package environs says what a cloud must do.
//
// To add a type of cloud, write a [Provider] and hand it to cmd.Main. The
// interfaces here never gain a method: each further ability is an interface of
// its own, which Croft looks for on the [Environ]. The package and those below
// it import no other layer of Croft's but core.
package environs

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
)

// InstanceBroker starts, lists and destroys instances. Its methods are called
// concurrently, and should return soon after their context ends. An error may be
// an [Error], which tells Croft what to do about it.
type InstanceBroker interface {
	// StartInstance creates one instance that has params.Tags from its first
	// moment. It need not wait for the instance to boot.
	StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error)

	// DestroyInstances destroys instances. One that is already gone is no error.
	DestroyInstances(ctx context.Context, ids []instance.ID) error

	// Instances lists the owner's instances with their tags, or fails. It returns
	// part of a list only with an [Unlisted]. The list may lag, and may have other
	// owners' instances too.
	Instances(ctx context.Context) ([]instance.Instance, error)
}

// Idempotent is a broker that may honour tokens.
type Idempotent interface {
	// HonoursTokens reports whether a second start with the same token returns
	// the first one's instance, and finishes it if need be.
	HonoursTokens() bool
}

// Consistent is a broker whose lists may never lag.
type Consistent interface {
	// ListsAreConsistent reports whether a list shows all that the starts which ended before it
	// have made. A failed start that such a list lacks stops counting against the limits at
	// once, and not only after provision-timeout.
	ListsAreConsistent() bool
}

// Zoned is a broker that may have zones.
type Zoned interface {
	// Zones lists the zones in which instances can start. If there are any, every
	// start names one.
	Zones(ctx context.Context) ([]string, error)
}

// Reviver is a broker whose instances stop with their host.
type Reviver interface {
	// Revive boots an instance that is off, with its files. A provisioner calls
	// it for each such instance when it starts, and a pool before it replaces one.
	Revive(ctx context.Context, id instance.ID) error
}

// Checker is a broker that can refuse a machine before it is recorded.
type Checker interface {
	// Check says why no instance could meet the spec. It does not call the cloud.
	Check(spec machine.Spec) error
}

// Verifier is a broker that can try its settings and its credential.
type Verifier interface {
	// Verify asks the cloud, and changes nothing. Croft calls it before it records
	// a cloud, or a change of one.
	Verify(ctx context.Context) error
}

// ConsoleReader is a broker that can tell why an instance's agent never joined.
type ConsoleReader interface {
	// Console returns what an instance has last written to its console.
	Console(ctx context.Context, id instance.ID) (string, error)
}
