package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/fleet"
)

func poolChange(action fleet.Action, name string) *croftv1.FleetChange {
	return &croftv1.FleetChange{
		Action:  string(action),
		Kind:    string(fleet.KindPool),
		Name:    name,
		Details: []string{"a", "b"},
	}
}

func TestPoolThatOthersHaveAddedUndoesNoApply(t *testing.T) {
	applied := []*croftv1.FleetChange{poolChange(fleet.Remove, "pruned"), {Kind: "cloud", Name: "new"}}
	pending := []*croftv1.FleetChange{
		poolChange(fleet.Update, "rescaled"),
		poolChange(fleet.Remove, "pruned"),
		poolChange(fleet.Remove, "new"),
		{Action: string(fleet.Update), Kind: "model", Name: "ci"},
	}

	assert.Equal(t, []string{"pool rescaled: a; b", "pool pruned: a; b"}, undonePoolChanges(applied, pending))
}

func TestYesDoesNotAllowUnisolatedScripts(t *testing.T) {
	refusal := &croftv1.ApplyResponse{Unisolated: true}
	request := &croftv1.ApplyRequest{}

	script := newTestSession(pipedInput(t, ""))
	script.assumeYes = true
	assert.ErrorContains(t, script.askToApply(t.Context(), request, refusal), "allow it with --allow-unisolated")
	assert.False(t, request.GetAllowUnisolated())

	person := newTestSession(typedInput(t, "y\n"))
	require.NoError(t, person.askToApply(t.Context(), request, refusal))
	assert.True(t, request.GetAllowUnisolated())
	assert.False(t, request.GetAllowDestroy())
}

// statusWithScalingPool returns a status in which the pool "other" is not ready.
func statusWithScalingPool(modelStatus string) *follow.Status {
	return &follow.Status{
		Model: &croftv1.Model{Life: "alive", Status: modelStatus},
		Pools: []*croftv1.Pool{{Name: "other", Status: "scaling"}, {Name: "web", Status: "ready"}},
	}
}

func reached(t *testing.T, goal follow.Goal, status *follow.Status) bool {
	progress, err := goal(status)
	require.NoError(t, err)
	return progress.Reached()
}

func TestApplyWaitsOnlyForTheFilesOwnPools(t *testing.T) {
	status := statusWithScalingPool("available")
	fleetWithPool := func(name string) fleet.Fleet {
		var pool fleet.Pool
		pool.Name = name
		return fleet.Fleet{Pools: []fleet.Pool{pool}}
	}

	assert.True(t, reached(t, fleetGoal(fleet.Fleet{}), status))
	assert.True(t, reached(t, fleetGoal(fleetWithPool("web")), status))
	assert.False(t, reached(t, fleetGoal(fleetWithPool("other")), status))
}

func TestUpDoesNotWaitForAPausedModel(t *testing.T) {
	assert.False(t, reached(t, readyUnlessPaused(), statusWithScalingPool("available")))
	assert.True(t, reached(t, readyUnlessPaused(), statusWithScalingPool("paused")))
}
