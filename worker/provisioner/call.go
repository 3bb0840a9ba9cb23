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

// An operation is a kind of cloud call.
type operation int

const (
	opStart operation = iota
	opDestroy
	opList
	opZones
	opRevive
	operations
)

var operationNames = [operations]Operation{opStart: "start", opDestroy: "destroy", opList: "list", opZones: "zones", opRevive: "revive"}

// A failure is a cloud's error, made safe to store and show.
type failure struct {
	kind           environs.ErrorKind
	cause          string
	nothingCreated bool
	timedOut       bool
}

// call calls the cloud in the background, and has the loop run then with the
// outcome. It returns what cancels the call. Agent is the one in the call's
// arguments, if any.
func call[T any](t *task, op operation, agent launch.Agent, fn func(context.Context) (T, error), then func(T, *failure)) context.CancelFunc {
	s, pace := t.settings, t.pacer.slowdowns
	ctx, cancel := context.WithTimeout(t.ctx, s.Model.Config.ProvisionTimeout)
	t.spawn(func() func() {
		defer cancel()
		var value T
		var failed *failure
		err := t.around(ctx, Call{Operation: operationNames[op], Machine: agent.Machine}, func() (err error) {
			if value, err = cloudcall.Do(ctx, fn); err == nil {
				return nil
			}
			timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
			if timedOut {
				err = errors.Errorf("the cloud did not answer within provision-timeout (%s)", s.Model.Values.Get(config.ProvisionTimeoutKey))
			}
			failed = t.newFailure(err, append(s.SecretValues(), agent.JoinSecret))
			failed.timedOut = timedOut
			return &environs.Error{Kind: failed.kind, Err: errors.New(failed.cause)}
		})
		if err != nil && failed == nil {
			failed = t.newFailure(err, nil)
		}
		return func() {
			t.pacer.note(pace, failed, time.Now())
			t.noteAccess(op, s.Cloud.Revision, failed)
			then(value, failed)
		}
	})
	return cancel
}

func (t *task) newFailure(err error, secrets []string) *failure {
	known := environs.Classify(err)
	failed := &failure{kind: environs.Unclassified, nothingCreated: known.NothingCreated, cause: launch.Scrub(err.Error(), secrets...)}
	if failed.cause == "" {
		failed.cause = "the cloud gave no reason"
	}
	switch known.Kind {
	case environs.Throttled:
		failed.kind, failed.cause = known.Kind, "calls are slowed, because the cloud throttles them: "+failed.cause
	case environs.Capacity, environs.Permanent:
		failed.kind = known.Kind
	case environs.Credential:
		// A host has no credential that a user could set.
		if t.owner == machine.CloudOwner {
			failed.kind = known.Kind
		}
	case environs.Unclassified:
	}
	return failed
}
