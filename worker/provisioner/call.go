package provisioner

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

// The kinds of call to a cloud.
const (
	opStart   Operation = "start"
	opDestroy Operation = "destroy"
	opList    Operation = "list"
	opZones   Operation = "zones"
	opRevive  Operation = "revive"
	opHalt    Operation = "halt"
)

var allOperations = []Operation{opStart, opDestroy, opList, opZones, opRevive, opHalt}

// A cloudCall is one call to the cloud that yields a T.
type cloudCall[T any] struct {
	operation Operation

	// agent is set for a start. Its join secret is masked in errors.
	agent launch.Agent

	// do makes the call. It runs in the background.
	do func(context.Context) (T, error)

	// then takes the outcome, in the task's loop. The failure is nil if the call succeeded.
	then func(T, *failure)
}

// callCloud makes a call in the background, within provision-timeout. The outcome also goes to the
// task's pacer and suspension. The function that it returns cancels the call.
func callCloud[T any](t *task, call cloudCall[T]) context.CancelFunc {
	// The background goroutine must not read the fields that the loop changes.
	settings := t.settings
	slowdowns := t.pacer.slowdowns

	ctx, cancel := context.WithTimeout(t.ctx, settings.Model.Config.ProvisionTimeout)
	t.inBackground(func() func() {
		defer cancel()
		value, failed := call.run(ctx, t, settings)
		return func() {
			t.pacer.noteOutcome(slowdowns, failed, time.Now())
			t.updateSuspension(call.operation, settings.Cloud.Revision, failed)
			call.then(value, failed)
		}
	})
	return cancel
}

// run makes the call through the config's Around, and waits for it.
func (c cloudCall[T]) run(ctx context.Context, t *task, settings taskSettings) (T, *failure) {
	var value T
	var failed *failure
	proceed := func() error {
		var err error
		value, err = cloudcall.Do(ctx, c.do)
		if err == nil {
			return nil
		}

		timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
		if timedOut {
			timeout := settings.Model.Values.Get(config.ProvisionTimeoutKey)
			err = errors.Errorf("the cloud did not answer within provision-timeout (%s)", timeout)
		}
		failed = newFailure(err, t.owner, append(settings.SecretValues(), c.agent.JoinSecret))
		failed.timedOut = timedOut

		// Around gets a new error, since the cloud's own may have secrets in it.
		return &environs.Error{Kind: failed.kind, Err: errors.New(failed.cause)}
	}

	err := t.around(ctx, Call{Operation: c.operation, Machine: c.agent.Machine}, proceed)
	if err != nil && failed == nil {
		failed = newFailure(err, t.owner, nil) // Around has failed by itself.
	}
	return value, failed
}

// A failure is a cloud's error, classified, and made safe to store and to show.
type failure struct {
	kind environs.ErrorKind

	// cause is the error's text, on one line and without secrets.
	cause string

	// nothingCreated is set if the cloud vouches that this call made no instance.
	nothingCreated bool

	// timedOut is set if the call outlasted provision-timeout.
	timedOut bool
}

// newFailure classifies an error from one of an owner's calls, and masks the secrets in it.
func newFailure(err error, owner machine.Owner, secrets []string) *failure {
	classified := environs.Classify(err)
	failed := &failure{
		kind:           environs.Unclassified,
		cause:          launch.Scrub(err.Error(), secrets...),
		nothingCreated: classified.NothingCreated,
	}
	if failed.cause == "" {
		failed.cause = "the cloud gave no reason"
	}

	switch classified.Kind {
	case environs.Capacity, environs.Permanent:
		failed.kind = classified.Kind
	case environs.Throttled:
		failed.kind = environs.Throttled
		failed.cause = "calls are slowed, because the cloud throttles them: " + failed.cause
	case environs.Credential:
		// A host of containers has no credential that a user could mend, so it is never suspended.
		if owner == machine.CloudOwner {
			failed.kind = environs.Credential
		}
	default:
		// A broker may give any text as a kind. One that is not known stays unclassified.
	}
	return failed
}

// is reports whether a call failed with the given kind of error. It is false for nil.
func (f *failure) is(kind environs.ErrorKind) bool {
	return f != nil && f.kind == kind
}

// concernsAllCalls reports whether the failure is about access to the cloud, and so says nothing
// about the machine or the instance that the call was for.
func (f *failure) concernsAllCalls() bool {
	return f.is(environs.Throttled) || f.is(environs.Credential)
}

// costsRetry reports whether a failed start counts against provision-retry-count.
func (f *failure) costsRetry() bool {
	return f.is(environs.Unclassified) || f.is(environs.Permanent)
}
