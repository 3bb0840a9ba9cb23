// Package cloudcall keeps a broker that panics or hangs from taking its caller with it.
package cloudcall

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// abandonAfter is how long a call may go on once its context has ended.
const abandonAfter = time.Second

// Do makes a call to a broker. A panic becomes an
// error, and a call that ignores the end of its context is abandoned: its
// goroutine is the only kind in Croft that has no owner.
func Do[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the broker did not return")}
		defer func() {
			if r := recover(); r != nil {
				o.err = errors.Errorf("the broker panicked: %v", r)
			}
			done <- o
		}()
		o.value, o.err = call(ctx)
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		select {
		case o = <-done:
		case <-time.After(abandonAfter):
			o.err = ctx.Err()
		}
	}
	return o.value, o.err
}
