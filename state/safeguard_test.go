package state_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// The tests of the guarantees run on SQLite alone. These take the same rules through both databases.

// tend has the pool web take a step, and returns the roster that it was planned from.
func tend(t *testing.T, m *state.Model, step inventory.PoolStep) (roster inventory.PoolSnapshot) {
	t.Helper()
	_, err := m.ReconcilePool(t.Context(), "web", func(r inventory.PoolSnapshot) inventory.PoolStep {
		roster = r
		return step
	})
	require.NoError(t, err)
	return roster
}

func openWithPool(t *testing.T, count int) *state.Model {
	t.Helper()
	st, m := open(t, newConfig(t))
	f, err := fleet.Parse("fleet.yaml", []byte("pools: {web: {count: 1}}"), nil)
	require.NoError(t, err)
	f.Model = model.DefaultName
	_, err = st.Apply(t.Context(), f, state.ApplyOptions{})
	require.NoError(t, err)
	tend(t, m, inventory.PoolStep{Add: count})
	return m
}

func lapse(t *testing.T, m *state.Model, id machine.ID, kind provision.DeadlineKind) inventory.Machine {
	t.Helper()
	before, err := m.Machine(t.Context(), id)
	require.NoError(t, err)
	require.NoError(t, m.Enforce(t.Context(), []provision.MissedDeadline{{Machine: id, Revision: before.Revision, Kind: kind}}))
	after, err := m.Machine(t.Context(), id)
	require.NoError(t, err)
	return after
}

func TestSilenceEndsOneIdleMachineAtATimeAndNoBusyOne(t *testing.T) {
	m := openWithPool(t, 3)
	ids := []machine.ID{"0", "1", "2"}
	var step inventory.PoolStep
	for _, id := range ids {
		params := begin(t, m, id, "")
		commit(t, m, provision.Record{Machine: id, Token: params.Token, Instance: instance.Instance{ID: "i-" + instance.ID(id)}})
		credential := strings.Repeat(string(id), 26)
		require.NoError(t, m.Join(t.Context(), id, params.Agent.JoinSecret, credential))
		require.NoError(t, m.Agent(id, credential).Report(t.Context(), inventory.Report{Status: machine.AgentStarted, Busy: id == "0"}))
		lapse(t, m, id, provision.AgentGone)
		step.Remove = append(step.Remove, inventory.PoolRemoval{Machine: id})
	}
	tend(t, m, step)

	var lives []machine.Life
	for _, id := range ids {
		lives = append(lives, lapse(t, m, id, provision.StopLate).Life)
	}
	equal(t, lives, []machine.Life{machine.Dying, machine.Dead, machine.Dying})

	require.NoError(t, m.SetPaused(t.Context(), true))
	held := commit(t, m, provision.Release{Machine: "1"})
	equal(t, held.Destroy, nil)
	equal(t, held.Machine.Life, machine.Dying)
	require.NoError(t, m.SetPaused(t.Context(), false))
	equal(t, commit(t, m, provision.Release{Machine: "1"}).Destroy, []instance.ID{"i-1"})
}

func TestAnAttemptThatWasGivenUpCountsUntilListsSettleIt(t *testing.T) {
	m := openWithPool(t, 1)
	require.NoError(t, m.Configure(t.Context(), config.Values{"max-instances": "2"}, nil))
	sweep := func(listed ...provision.ListedInstance) inventory.AbandonedAttempts {
		_, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{provision.Sweep{ID: instance.NewToken(), Unclaimed: listed}})
		require.NoError(t, err)
		return tend(t, m, inventory.PoolStep{}).Abandoned
	}

	first := begin(t, m, "0", "")
	second := begin(t, m, "0", first.Token)
	equal(t, begin(t, m, "0", second.Token), nil)
	awaits, err := m.AwaitsStarts(t.Context())
	require.NoError(t, err)
	equal(t, awaits, true)

	equal(t, sweep(), inventory.AbandonedAttempts{Unknown: 1})
	equal(t, sweep(provision.ListedInstance{Instance: "i-0", Token: first.Token}), inventory.AbandonedAttempts{Leftovers: 1})
	equal(t, sweep(), inventory.AbandonedAttempts{Unknown: 1})
	equal(t, sweep(), inventory.AbandonedAttempts{})
	equal(t, begin(t, m, "0", second.Token) != nil, true)
}

func TestAnIDThatAStartHasReturnedIsNotDestroyedForItsEarlierHolder(t *testing.T) {
	m := openWithPool(t, 2)
	record := func(id machine.ID, token instance.Token, listed bool) instance.ID {
		change := provision.Record{Machine: id, Token: token, Instance: instance.Instance{ID: "i-0"}, Listed: listed}
		return commit(t, m, change).Machine.Instance.ID
	}
	equal(t, record("0", begin(t, m, "0", "").Token, false), "i-0")
	later := begin(t, m, "1", "").Token
	equal(t, record("1", later, false), "")

	_, err := m.RemoveMachines(t.Context(), []machine.ID{"0"}, state.RemoveOptions{})
	require.NoError(t, err)
	equal(t, commit(t, m, provision.Release{Machine: "0"}), provision.Result{})
	equal(t, record("1", later, true), "i-0")
}
