// Package backoff paces the repeated tries of whoever needs the controller or its database. Begin
// with Backoff. It is not offered to other programs.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const firstPause = 50 * time.Millisecond

// Backoff is a pause that doubles with each try, up to a limit. Each wait takes between half of the
// pause and all of it, so that many clients do not come back at once.
//
// Make one with Redial or Retry, for the use of one goroutine.
type Backoff struct {
	pause    time.Duration
	maxPause time.Duration
}

// Redial returns the back-off for opening a long-lived stream again.
func Redial() Backoff {
	return Backoff{pause: firstPause, maxPause: 10 * time.Second}
}

// Retry returns the back-off for repeating a single call.
func Retry() Backoff {
	return Backoff{pause: firstPause, maxPause: time.Second}
}

// Wait pauses before the next try. It returns false, without finishing the pause, if ctx has ended.
func (b *Backoff) Wait(ctx context.Context) (tryAgain bool) {
	half := b.pause / 2
	select {
	case <-time.After(half + rand.N(half)):
	case <-ctx.Done():
	}
	b.pause = min(2*b.pause, b.maxPause)
	return ctx.Err() == nil
}

// NoteStreamEnded goes back to the shortest pause if a stream has stayed open for longer than the next pause
// would be. A stream that drops at once thus keeps backing off.
func (b *Backoff) NoteStreamEnded(streamLifetime time.Duration) {
	if streamLifetime > b.pause {
		b.pause = firstPause
	}
}
