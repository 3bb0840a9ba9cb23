package guarantees_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/simcloud"
)

var errCloud = errors.New("the cloud is having a bad day")

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// once applies a fault to the first call of a kind.
func once(verb simcloud.Verb, fault simcloud.Fault) simcloud.Fault {
	var used atomic.Bool
	return simcloud.On(verb, func(ctx context.Context, call simcloud.Call, proceed func()) error {
		if used.CompareAndSwap(false, true) {
			return fault(ctx, call, proceed)
		}
		proceed()
		return nil
	})
}

func loseReply(_ context.Context, _ simcloud.Call, proceed func()) error {
	proceed()
	return errCloud
}

func hang(ctx context.Context, _ simcloud.Call, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

func refuseAll(verb simcloud.Verb, kind environs.ErrorKind) simcloud.Fault {
	return simcloud.Refuse(verb, func(simcloud.Call) error { return simcloud.Refusal(kind, errCloud) })
}
