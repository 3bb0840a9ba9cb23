// Package backoff paces the tries of whoever needs the controller. It is not
// offered to other programs.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const first = 50 * time.Millisecond

// Backoff is a pause that doubles up to a limit. It has jitter, so that many
// clients do not come back at once.
type Backoff struct {
	next, limit time.Duration
}

// Redial returns the pause between the tries of a standing stream.
func Redial() Backoff { return Backoff{next: first, limit: 10 * time.Second} }

// Retry returns the pause between the tries of a call.
func Retry() Backoff { return Backoff{next: first, limit: time.Second} }

// Wait pauses, and reports whether ctx still lives.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-time.After(b.next/2 + rand.N(b.next/2)):
	case <-ctx.Done():
	}
	b.next = min(2*b.next, b.limit)
	return ctx.Err() == nil
}

// Held starts again from the shortest pause if a stream stood for longer than
// the next. One that drops at once keeps backing off.
func (b *Backoff) Held(stood time.Duration) {
	if stood > b.next {
		b.next = first
	}
}
