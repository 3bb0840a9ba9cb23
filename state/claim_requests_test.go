package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

func enrol(t *testing.T, m *state.Model, users ...string) ([]state.Enrolment, error) {
	return m.Enrol(t.Context(), users, state.NewClaim{Pool: "web", Connected: func(machine.ID) bool { return true }})
}

func TestAListOfUsersCanGrowButNotPastItsPoolNorRespellAName(t *testing.T) {
	st, m := openState(t, newConfig(t))
	applyFleet(t, st, "pools: {web: {count: 2, claims: {per-user: 1}}}")
	first, err := enrol(t, m, "s1")
	require.NoError(t, err)
	assert.NotEmpty(t, first[0].Secret)

	_, err = enrol(t, m, "S1")
	require.ErrorContains(t, err, "the list has S1, and there is a token s1")
	_, err = enrol(t, m, "s1", "s2", "s3")
	require.ErrorContains(t, err, "has at most 2 machines")

	second, err := enrol(t, m, "s1", "s2")
	require.NoError(t, err)
	assert.Equal(t, first[0].Claim.ID, second[0].Claim.ID)
	assert.Empty(t, second[0].Secret)
	assert.NotEmpty(t, second[1].Secret, "the list that was refused has made no token")
}

func TestOnlyAnAdminCombinesClaimsWithWhatAMemberCouldReach(t *testing.T) {
	st, _ := openState(t, newConfig(t))
	exposed := parseFleet(t, "pools: {web: {claims: {per-user: 1}, volumes: {/cache: {scope: pool}}}}")

	_, err := st.Apply(asOperator(t), exposed, state.ApplyOptions{})
	require.ErrorContains(t, err, "only an admin")

	_, err = st.Apply(t.Context(), exposed, state.ApplyOptions{})
	require.NoError(t, err)
}
