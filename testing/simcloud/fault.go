package simcloud

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// Verb is a kind of call.
type Verb string

// The kinds of call. Boot is a call of Revive or PowerOn, and Halt one of PowerOff.
const (
	Start   Verb = "start"
	Destroy Verb = "destroy"
	List    Verb = "list"
	Boot    Verb = "boot"
	Halt    Verb = "halt"

	DestroyVolume Verb = "destroy a volume"
)

// Call describes one call to the cloud.
type Call struct {
	Verb Verb

	// Secrets are the credential with which the call is made.
	Secrets model.Secrets

	// Caller is the Caller of the Provider through which the call is made.
	Caller string

	// Params is set for a start.
	Params launch.Params

	// IDs is set for a destroy, a boot and a halt.
	IDs []instance.ID
}

// A Fault intercepts every call to the cloud. The call takes effect only when the fault calls
// proceed, which the fault may do at any time or not at all. The fault's result is the call's
// error. A list whose fault returns nil without proceeding is empty.
type Fault func(ctx context.Context, call Call, proceed func()) error

// On returns a fault that passes the calls of one kind to fault, and lets all others succeed.
func On(verb Verb, fault Fault) Fault {
	return func(ctx context.Context, call Call, proceed func()) error {
		if call.Verb == verb {
			return fault(ctx, call, proceed)
		}
		proceed()
		return nil
	}
}

// Refuse returns a fault that asks errorFor about each call of one kind. If errorFor returns an
// error, the call fails with that error and has no effect.
func Refuse(verb Verb, errorFor func(Call) error) Fault {
	return On(verb, func(_ context.Context, call Call, proceed func()) error {
		if err := errorFor(call); err != nil {
			return err
		}
		proceed()
		return nil
	})
}

// Refusal returns a broker's error of the given kind, which promises that nothing was created.
func Refusal(kind environs.ErrorKind, cause error) error {
	return &environs.Error{Kind: kind, NothingCreated: true, Err: cause}
}
