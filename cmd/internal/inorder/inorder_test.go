package inorder_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/cmd/internal/inorder"
	"github.com/croftworks/croft/core/stack"
)

var diamond = stack.Graph{"net": nil, "db": {"net"}, "queue": {"net"}, "app": {"db", "queue"}, "site": {"app"}, "dns": nil}

func TestStacksRunSideBySideAsFarAsTheirOrderAllows(t *testing.T) {
	for oneAtATime, want := range map[bool]time.Duration{false: 4 * time.Second, true: 6 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			skipped := inorder.Run(t.Context(), diamond, oneAtATime, func(string) error {
				time.Sleep(time.Second)
				return nil
			})
			assert.Empty(t, skipped)
			assert.Equal(t, want, time.Since(began))
		})
	}
}

func TestAFailureStopsOnlyWhatComesAfterIt(t *testing.T) {
	skipped := inorder.Run(t.Context(), diamond, false, func(name string) error {
		if name == "db" {
			return errors.New("it fails")
		}
		return nil
	})
	assert.Equal(t, map[string]string{"app": "db", "site": "db"}, skipped)
}

func TestNothingBeginsAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	skipped := inorder.Run(ctx, stack.Graph{"a": nil, "b": nil}, true, func(string) error {
		interrupt()
		return nil
	})
	assert.Equal(t, map[string]string{"b": ""}, skipped)
}
