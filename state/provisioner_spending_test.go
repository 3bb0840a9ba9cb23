package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// The tests in testing/guarantees run on SQLite alone. This takes the rule for spending through both
// databases.
func TestAnAttemptThatWasGivenUpCountsUntilListsSettleIt(t *testing.T) {
	m := newModelWithPool(t, 1)
	require.NoError(t, m.Configure(t.Context(), config.Values{"max-instances": "2"}, nil))
	sweep := func(listed ...provision.ListedInstance) {
		change := provision.Sweep{ID: instance.NewToken(), Unclaimed: listed}
		_, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{change})
		require.NoError(t, err)
	}

	first := beginAttempt(t, m, "0")
	second := beginNextAttempt(t, m, "0", first.Token)
	require.Nil(t, beginNextAttempt(t, m, "0", second.Token), "a third attempt could pass max-instances")
	awaitsStarts, err := m.AwaitsStarts(t.Context())
	require.NoError(t, err)
	assert.True(t, awaitsStarts)

	sweep()
	assert.Equal(t, inventory.AbandonedAttempts{Unknown: 1}, poolSnapshot(t, m).Abandoned)

	sweep(provision.ListedInstance{Instance: "i-0", Token: first.Token})
	assert.Equal(t, inventory.AbandonedAttempts{Leftovers: 1}, poolSnapshot(t, m).Abandoned)

	// One list without the instance does not settle the attempt, but a second does.
	sweep()
	assert.Equal(t, inventory.AbandonedAttempts{Unknown: 1}, poolSnapshot(t, m).Abandoned)
	sweep()
	assert.Zero(t, poolSnapshot(t, m).Abandoned)

	assert.NotNil(t, beginNextAttempt(t, m, "0", second.Token))
}
