package local

import (
	"context"
	"sync"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
)

// instanceLocks lets one goroutine at a time work on each instance. The zero value is ready.
type instanceLocks struct {
	// held maps the id of each locked instance to a channel, which is closed when it is unlocked.
	held sync.Map
}

// lock waits until the instance is free and locks it, or fails when ctx ends.
func (l *instanceLocks) lock(ctx context.Context, id instance.ID) (unlock func(), err error) {
	unlocked := make(chan struct{})
	for {
		if err := ctx.Err(); err != nil {
			return nil, errors.Trace(err)
		}
		holderUnlocked, isHeld := l.held.LoadOrStore(id, unlocked)
		if !isHeld {
			break
		}
		select {
		case <-holderUnlocked.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return func() {
		l.held.Delete(id)
		close(unlocked)
	}, nil
}
