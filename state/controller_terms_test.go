package state_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

func heldModels(t *testing.T, st *state.State) []inventory.HeldModel {
	t.Helper()
	held, err := st.HeldModels(t.Context())
	require.NoError(t, err)
	return held
}

// modelHolders returns, for each model, the name of the controller that holds it.
func modelHolders(t *testing.T, st *state.State) []peer.Name {
	t.Helper()
	var holders []peer.Name
	for _, held := range heldModels(t, st) {
		holders = append(holders, held.Holder)
	}
	return holders
}

// freezeAInAWrite takes the write lock on a connection that has the name of the controller "a", and
// never commits. To the database, that is a controller that has frozen in the middle of a write.
func freezeAInAWrite(t *testing.T, location state.Location) {
	t.Helper()
	const writeLockKey = "427104036468"
	db := openRawDatabase(t, state.Location{URL: location.URL + "&application_name=croft%20a"})
	frozen, err := db.BeginTx(context.WithoutCancel(t.Context()), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = frozen.Rollback() })
	_, err = frozen.Exec(`SELECT pg_advisory_xact_lock(` + writeLockKey + `)`)
	require.NoError(t, err)
}

func TestAControllerCanAskForTheReportsOfNoSubject(t *testing.T) {
	pair := newControllerPair(t)
	termOfA := beginTerm(t, pair.a)
	beginTerm(t, pair.b)

	reports, err := termOfA.PeerReports(t.Context(), nil)

	require.NoError(t, err)
	assert.Empty(t, reports.Agents)
}

func TestAFrozenControllerLosesItsLeaseInTheMiddleOfAWriteAndIsFencedOff(t *testing.T) {
	ctx := t.Context()
	pair := newControllerPair(t)
	require.NoError(t, pair.a.AddCloud(ctx, "", inventory.Cloud{Name: "far", Type: "ec2"}))
	termOfA := beginTerm(t, pair.a)
	termOfB := beginTerm(t, pair.b)
	for _, name := range []string{"x", "y", "z"} {
		_, err := pair.a.AddModel(ctx, "", name, "far", nil)
		require.NoError(t, err)
	}
	require.Equal(t, []peer.Name{"a", "b", "a", "b"}, modelHolders(t, pair.b))
	held := heldModels(t, pair.b)
	localModelOnA := pair.a.FencedModel(held[0])
	farModelOnA := pair.a.FencedModel(held[2])

	// A lease does not end if it was renewed after the heartbeat that the other controller has seen.
	heartbeats, err := termOfB.Renew(ctx)
	require.NoError(t, err)
	_, err = termOfA.Renew(ctx)
	require.NoError(t, err)
	require.NoError(t, termOfB.EndPeerLease(ctx, heartbeats[0]))
	require.NoError(t, farModelOnA.SetPaused(ctx, false))

	freezeAInAWrite(t, pair.location)
	heartbeats, err = termOfB.Renew(ctx)
	require.NoError(t, err)
	require.NoError(t, termOfB.EndPeerLease(ctx, heartbeats[0]))

	// Nobody takes over the default model, since its cloud is on the host of "a".
	assert.Equal(t, []peer.Name{"", "b", "b", "b"}, modelHolders(t, pair.b))
	_, err = termOfA.Renew(ctx)
	assert.ErrorIs(t, err, provision.ErrLeaseLost)
	_, err = farModelOnA.Provisioner(machine.CloudOwner).Commit(ctx, nil)
	assert.ErrorIs(t, err, provision.ErrLeaseLost)
	assert.ErrorIs(t, termOfA.EndPeerLease(ctx, peer.Heartbeat{Name: "c"}), provision.ErrLeaseLost)

	// In a new term "a" holds models again, but the workers of its earlier term stay fenced off.
	beginTerm(t, pair.a)
	assert.Equal(t, []peer.Name{"a", "a", "b", "b"}, modelHolders(t, pair.b))
	assert.ErrorIs(t, localModelOnA.SetPaused(ctx, true), provision.ErrLeaseLost)
}
