package lease_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/worker/lease"
)

// A bystander sees one other controller, which never renews.
type bystander struct {
	away    atomic.Bool
	deposed atomic.Int32
}

func (b *bystander) Renew(context.Context) ([]peer.Heartbeat, error) {
	if b.away.Load() {
		return nil, errors.New("the database is away")
	}
	return []peer.Heartbeat{{Name: "silent", Term: 1}}, nil
}

func (b *bystander) Depose(context.Context, peer.Heartbeat) error {
	b.deposed.Add(1)
	return nil
}

func TestAnOutageDeposesNobodyAndALongOneEndsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bystander{}
		k, err := lease.New(lease.Config{Backend: b})
		if err != nil {
			t.Fatal(err)
		}
		expect := func(away bool, lasting time.Duration, valid bool, deposed int32) {
			t.Helper()
			b.away.Store(away)
			time.Sleep(lasting)
			synctest.Wait()
			if k.Valid() != valid || b.deposed.Load() != deposed {
				t.Fatalf("the lease is valid: %v, and %d were deposed", k.Valid(), b.deposed.Load())
			}
		}
		expect(false, 7*time.Second, true, 0)
		expect(true, 4*time.Second, true, 0)
		expect(false, 8*time.Second, true, 0)
		expect(false, time.Second, true, 1)
		expect(true, 6*time.Second, false, 1)
		if err := k.Wait(); !errors.Is(err, provision.ErrLeaseLost) {
			t.Fatal(err)
		}
	})
}
