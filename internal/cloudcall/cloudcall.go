// Package cloudcall protects Croft from a broker that panics or hangs. Every call to a broker
// should go through [Do].
package cloudcall

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// abandonAfter is how long a call may go on once its context has ended.
const abandonAfter = time.Second

// An outcome is what a call has returned.
type outcome[T any] struct {
	value T
	err   error
}

// Do makes a call to a broker, and returns the call's result. A panic in the call becomes an
// error. If the call ignores the end of ctx, Do abandons it and returns the error of ctx. The
// goroutine of an abandoned call is the only kind in Croft for which nothing waits.
func Do[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	// The buffer lets an abandoned call end, although nothing receives its outcome.
	done := make(chan outcome[T], 1)
	go runAndReport(ctx, call, done)

	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
	}

	select {
	case result := <-done:
		return result.value, result.err
	case <-time.After(abandonAfter):
		var zero T
		return zero, ctx.Err()
	}
}

// runAndReport makes the call, and sends exactly one outcome however the call ends.
func runAndReport[T any](ctx context.Context, call func(context.Context) (T, error), done chan<- outcome[T]) {
	// This error is reported if the call ends its goroutine with runtime.Goexit.
	result := outcome[T]{err: errors.New("the broker did not return")}
	defer func() {
		if reason := recover(); reason != nil {
			result.err = errors.Errorf("the broker panicked: %v", reason)
		}
		done <- result
	}()
	result.value, result.err = call(ctx)
}
