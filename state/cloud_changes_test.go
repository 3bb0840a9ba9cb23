package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

func TestACloudWithInstancesCannotMoveOrBeRemovedAndNorCanItsCredential(t *testing.T) {
	ctx := t.Context()
	st, m := openState(t, newConfig(t))
	require.NoError(t, st.SetCredential(ctx, "lab", state.CredentialChange{Secrets: model.Secrets{"KEY": "value"}}))
	setRegion := func(region string) error {
		cloud, err := st.Cloud(ctx, model.LocalCloud)
		require.NoError(t, err)
		cloud.Credential = "lab"
		cloud.Settings = model.Settings{"region": region}
		fixedSettings := []string{"region"}
		return st.UpdateCloud(ctx, cloud, fixedSettings)
	}

	addMachines(t, m, 1)
	require.NoError(t, setRegion("north"), "the machine cannot have an instance yet")

	beginAttempt(t, m, "0")
	assert.NoError(t, setRegion("north"), "the region stays the same")
	assert.ErrorIs(t, setRegion("south"), state.ErrConflict)
	assert.ErrorIs(t, st.RemoveCloud(ctx, model.LocalCloud), state.ErrConflict)
	assert.ErrorIs(t, st.RemoveCredential(ctx, "lab"), state.ErrConflict)
}
