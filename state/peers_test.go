package state_test

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state"
)

func beginTerm(t *testing.T, st *state.State) *state.Term {
	t.Helper()
	term, err := st.BeginTerm(t.Context())
	require.NoError(t, err)
	return term
}

func TestARefusedLoginGivesOnlyTheServersReason(t *testing.T) {
	if postgres == nil {
		t.Skip("SQLite has no login")
	}
	server, _, _ := strings.Cut(string(newLocation(t).URL), "?")
	_, err := state.Location{URL: state.PostgresURL(server + "x")}.Used(t.Context())
	if want := `PostgreSQL refuses: database "` + path.Base(server) + `x" does not exist`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// A pair is two controllers on one database, and a watcher of machines on the second.
type pair struct {
	config  state.Config
	a, b    *state.State
	onA     *state.Model
	onB     *state.Model
	watcher watcher.Watcher[machine.ID]
}

func newPair(t *testing.T) pair {
	if postgres == nil {
		t.Skip("SQLite has one controller")
	}
	p := pair{config: newConfig(t)}
	p.a, p.onA = open(t, p.config)
	p.config.Self.Name = "b"
	p.b, p.onB = open(t, p.config)
	var err error
	p.watcher, err = p.onB.WatchMachines(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worker.Stop(p.watcher)) })
	<-p.watcher.Changes()
	return p
}

// hears waits until the watcher has named all the machines, and reports whether an event was full.
func (p pair) hears(t *testing.T, ids ...machine.ID) (full bool) {
	t.Helper()
	for len(ids) > 0 {
		select {
		case event := <-p.watcher.Changes():
			ids, full = slices.DeleteFunc(ids, func(id machine.ID) bool { return slices.Contains(event.Keys, id) }), full || event.Full
		case <-time.After(time.Minute):
			t.Fatalf("the watcher never named %v", ids)
		}
	}
	return full
}

func TestAWatcherMissesNothingOfWritersThatOvertakeEachOther(t *testing.T) {
	p := newPair(t)
	p.config.Self.Name = "c"
	_, onC := open(t, p.config)
	var writers sync.WaitGroup
	var added [3][]machine.ID
	for i, m := range []*state.Model{p.onA, p.onB, onC} {
		writers.Go(func() {
			for round := range 30 {
				// A long transaction begins while short ones come and go.
				ids, err := m.AddMachines(t.Context(), "", state.NewMachines{Count: 1 + 40*max(0, round%5-3+i%2)})
				if added[i] = append(added[i], ids...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(added[:]...)))
	equal(t, len(slices.Compact(slices.Clone(all))), len(all))
	equal(t, p.hears(t, all...), false)
}

func TestAWatcherMissesNothingWhileItsConnectionIsDown(t *testing.T) {
	p := newPair(t)
	db := rawDatabase(t, p.config.Location)
	for range 5 {
		_, err := db.Exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'croft b' AND datname = current_database()`)
		require.NoError(t, err)
		equal(t, p.hears(t, add(t, p.onA, "", 2, machine.Placement{})...), false)
	}
}

func TestAWatcherThatLostItsPlaceGetsAFullEvent(t *testing.T) {
	p := newPair(t)
	p.hears(t, add(t, p.onA, "", 2, machine.Placement{})...)
	// To the reader, this is a log whose next entries have been pruned.
	_, err := rawDatabase(t, p.config.Location).Exec(`UPDATE changes SET number = number + 1000`)
	require.NoError(t, err)
	equal(t, p.hears(t, "0", "1"), true)
	p.hears(t, add(t, p.onA, "", 1, machine.Placement{})...)
}

func TestAWriteWaitsForADatabaseThatRestarts(t *testing.T) {
	p := newPair(t)
	postgres.Stop()
	started := make(chan error, 1)
	go func() { started <- postgres.Start() }()
	defer func() { require.NoError(t, <-started) }()
	p.hears(t, add(t, p.onA, "", 1, machine.Placement{})...)
}

func holders(t *testing.T, st *state.State) (names []peer.Name, held []inventory.HeldModel) {
	held, err := st.HeldModels(t.Context())
	require.NoError(t, err)
	for _, h := range held {
		names = append(names, h.Holder)
	}
	return names, held
}

func TestAFrozenControllerIsDeposedInTheMiddleOfAWriteAndFencedOff(t *testing.T) {
	p, ctx := newPair(t), t.Context()
	require.NoError(t, p.a.AddCloud(ctx, "", inventory.Cloud{Name: "far", Type: "ec2"}))
	a, b := beginTerm(t, p.a), beginTerm(t, p.b)
	for _, name := range []string{"x", "y", "z"} {
		_, err := p.a.AddModel(ctx, "", name, "far", nil)
		require.NoError(t, err)
	}
	names, held := holders(t, p.b)
	equal(t, names, []peer.Name{"a", "b", "a", "b"})

	// A pulse that has changed since deposes nobody.
	pulses, err := b.Renew(ctx)
	require.NoError(t, err)
	_, err = a.Renew(ctx)
	require.NoError(t, err)
	require.NoError(t, b.EndPeerLease(ctx, pulses[0]))
	require.NoError(t, p.a.FencedModel(held[2]).SetPaused(ctx, false))

	frozen, err := rawDatabase(t, state.Location{URL: p.config.URL + "&application_name=croft%20a"}).BeginTx(context.WithoutCancel(ctx), nil)
	require.NoError(t, err)
	defer func() { _ = frozen.Rollback() }()
	_, err = frozen.Exec(`SELECT pg_advisory_xact_lock(427104036468)`)
	require.NoError(t, err)
	pulses, err = b.Renew(ctx)
	require.NoError(t, err)
	require.NoError(t, b.EndPeerLease(ctx, pulses[0]))

	// The cloud of the default model is on a's host.
	names, _ = holders(t, p.b)
	equal(t, names, []peer.Name{"", "b", "b", "b"})
	_, err = a.Renew(ctx)
	is(t, err, provision.ErrLeaseLost)
	_, err = p.a.FencedModel(held[2]).Provisioner(machine.CloudOwner).Commit(ctx, nil)
	is(t, err, provision.ErrLeaseLost)
	is(t, a.EndPeerLease(ctx, peer.Heartbeat{Name: "c"}), provision.ErrLeaseLost)

	beginTerm(t, p.a)
	names, _ = holders(t, p.b)
	equal(t, names, []peer.Name{"a", "a", "b", "b"})
	is(t, p.a.FencedModel(held[0]).SetPaused(ctx, true), provision.ErrLeaseLost)
}
