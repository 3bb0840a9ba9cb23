package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state"
)

func TestApplyIsAllOrNothingAndResetsTheKeysThatItDrops(t *testing.T) {
	const file = "config: {harvest-limit: 3}\npools: {web: {count: 2}}"
	ctx := t.Context()
	st, m := openState(t, newConfig(t))
	require.NoError(t, m.Configure(ctx, config.Values{"image-stream": "daily"}, nil))
	applyFleet(t, st, file)

	// The same file changes nothing, and wakes no watcher.
	summary := m.WatchSummary()
	defer func() { require.NoError(t, worker.Stop(summary)) }()
	<-summary.Changes()
	repeated := applyFleet(t, st, file)
	assert.Empty(t, repeated.Changes)
	assert.Empty(t, summary.Changes())

	// A file that needs consent, or that is refused, leaves nothing behind.
	shrinking := applyFleet(t, st, "pools: {web: {count: 1}}")
	assert.False(t, shrinking.Committed)
	_, err := st.Apply(ctx, parseFleet(t, "cloud: {name: other, type: oci}"), state.ApplyOptions{})
	assert.ErrorIs(t, err, state.ErrConflict)
	_, err = st.Cloud(ctx, "other")
	assert.ErrorIs(t, err, errors.NotFound)
	assert.Equal(t, config.Values{"harvest-limit": "3", "image-stream": "daily"}, modelInfo(t, m).Values)

	// The key that the file had set is reset, and the one that was set by a command stays.
	applyFleet(t, st, "pools: {web: {}}")
	assert.Equal(t, config.Values{"image-stream": "daily"}, modelInfo(t, m).Values)
}

func TestNewScriptsOnACloudThatFellBackToProcessesNeedConsent(t *testing.T) {
	st, _ := openStateWithCloudType(t, newConfig(t), inventory.FallbackCloudType)

	// Each step is applied to what the steps before it have left.
	steps := []struct {
		name          string
		poolKeys      string
		consent       bool
		wantCommitted bool
	}{
		{name: "no script", poolKeys: "count: 0", wantCommitted: true},
		{name: "a container's script", poolKeys: "containers: [{run: x}]", wantCommitted: false},
		{name: "a script with consent", poolKeys: "run: x", consent: true, wantCommitted: true},
		{name: "the same script again", poolKeys: "run: x", wantCommitted: true},
		{name: "another script", poolKeys: "run: y", wantCommitted: false},
	}
	for _, step := range steps {
		declared := parseFleet(t, "pools: {web: {"+step.poolKeys+"}}")
		applied, err := st.Apply(t.Context(), declared, state.ApplyOptions{Destroy: true, Unisolated: step.consent})
		require.NoError(t, err, step.name)
		assert.Equal(t, step.wantCommitted, applied.Committed, step.name)
	}
}
