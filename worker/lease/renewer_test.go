package lease

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
)

// A flakyDatabase has one other controller, which never renews. It can be away.
type flakyDatabase struct {
	away    atomic.Bool
	deposed atomic.Int32
}

func (d *flakyDatabase) Renew(context.Context) ([]peer.Heartbeat, error) {
	if d.away.Load() {
		return nil, errors.New("the database is away")
	}
	return []peer.Heartbeat{{Name: "silent", Term: 1}}, nil
}

func (d *flakyDatabase) EndPeerLease(context.Context, peer.Heartbeat) error {
	d.deposed.Add(1)
	return nil
}

func TestAnOutageDeposesNobodyAndALongOneEndsTheLease(t *testing.T) {
	phases := []struct {
		name         string
		databaseAway bool
		lasts        time.Duration
		wantValid    bool
		wantDeposed  int32
	}{
		{name: "seven renewals", lasts: 7 * time.Second, wantValid: true},
		{name: "a short outage", databaseAway: true, lasts: 4 * time.Second, wantValid: true},
		{name: "eight renewals after the outage", lasts: 8 * time.Second, wantValid: true},
		{name: "the ninth renewal", lasts: time.Second, wantValid: true, wantDeposed: 1},
		{name: "almost six seconds away", databaseAway: true, lasts: 6*time.Second - 1, wantValid: true, wantDeposed: 1},
		{name: "six seconds away", databaseAway: true, lasts: 1, wantValid: false, wantDeposed: 1},
	}
	synctest.Test(t, func(t *testing.T) {
		database := &flakyDatabase{}
		renewer, err := New(Config{Backend: database})
		require.NoError(t, err)

		for _, phase := range phases {
			database.away.Store(phase.databaseAway)
			time.Sleep(phase.lasts)
			synctest.Wait()

			assert.Equal(t, phase.wantValid, renewer.Valid(), phase.name)
			assert.Equal(t, phase.wantDeposed, database.deposed.Load(), phase.name)
		}
		assert.ErrorIs(t, renewer.Wait(), provision.ErrLeaseLost)
	})
}

func TestAControllerWhoseHeartbeatChangesIsNeverSilent(t *testing.T) {
	var detector silenceDetector
	stuck := peer.Heartbeat{Name: "stuck"}
	var silent []peer.Heartbeat
	for term := range peer.Term(20) {
		silent = detector.observe([]peer.Heartbeat{stuck, {Name: "changing", Term: term}})
	}
	assert.Equal(t, []peer.Heartbeat{stuck}, silent)
}

func TestAControllerGivesUpBeforeItIsDeposed(t *testing.T) {
	assert.Less(t, leaseDuration, maxUnchangedRenewals*renewInterval)
}
