package guarantees_test

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

// This file has the clouds and the faults that the tests share. A fault stands around each call
// to the cloud, and the call takes effect only if the fault calls proceed.

// threeZones is a cloud with zones, on which a start takes a second.
var threeZones = simcloud.Config{Zones: []string{"a", "b", "c"}, Latency: time.Second}

var errCloud = errors.New("the cloud is having a bad day")

// emptyLists makes every list succeed, and show no instance.
var emptyLists = simcloud.On(simcloud.List, succeedWithoutEffect)

// zoneBUnlisted makes every list say that it could not look into zone b.
var zoneBUnlisted = simcloud.On(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
	proceed()
	return &environs.Unlisted{Zones: []string{"b"}, Err: errCloud}
})

// onFirst applies a fault to the first call of a kind, and lets all other calls be.
func onFirst(verb simcloud.Verb, fault simcloud.Fault) simcloud.Fault {
	var used atomic.Bool
	return simcloud.On(verb, func(ctx context.Context, call simcloud.Call, proceed func()) error {
		if used.CompareAndSwap(false, true) {
			return fault(ctx, call, proceed)
		}
		proceed()
		return nil
	})
}

// refuseAll fails every call of a kind, with an error which vouches that nothing was made.
func refuseAll(verb simcloud.Verb, kind environs.ErrorKind) simcloud.Fault {
	return simcloud.Refuse(verb, func(simcloud.Call) error { return simcloud.Refusal(kind, errCloud) })
}

// loseReply lets a call take effect, and then reports that it failed.
func loseReply(_ context.Context, _ simcloud.Call, proceed func()) error {
	proceed()
	return errCloud
}

// succeedWithoutEffect reports success, and does nothing.
func succeedWithoutEffect(context.Context, simcloud.Call, func()) error {
	return nil
}

// hang does nothing until the call is canceled.
func hang(ctx context.Context, _ simcloud.Call, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

// hangAfterEffect lets a call take effect, and then never answers.
func hangAfterEffect(ctx context.Context, call simcloud.Call, proceed func()) error {
	proceed()
	return hang(ctx, call, proceed)
}

// takeEffectAfter makes a call succeed after a delay, even if it was canceled meanwhile.
func takeEffectAfter(delay time.Duration) simcloud.Fault {
	return func(_ context.Context, _ simcloud.Call, proceed func()) error {
		time.Sleep(delay)
		proceed()
		return nil
	}
}

// crashAfterEffect lets a call take effect, and crashes the controller before it gets the reply.
func crashAfterEffect(h *cluster.Harness) simcloud.Fault {
	return func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		h.Crash()
		return nil
	}
}
