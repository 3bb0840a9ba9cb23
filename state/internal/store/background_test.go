package store

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestBackgroundWritesReachTheWriterOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := &DB{backgroundSlot: make(chan struct{}, 1)}
		ctx, giveUp := context.WithCancel(t.Context())
		atWriter := make(chan struct{}, 3)
		finish := make(chan error)
		results := make(chan error)
		write := func() error {
			atWriter <- struct{}{}
			return <-finish
		}
		for range 3 {
			go func() { results <- db.InBackground(ctx, write) }()
		}

		synctest.Wait()
		assert.Len(t, atWriter, 1)

		giveUp()
		assert.ErrorIs(t, <-results, context.Canceled)
		assert.ErrorIs(t, <-results, context.Canceled)
		close(finish)
		assert.NoError(t, <-results)
	})
}
