package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state"
)

func TestRefusalsAreInOrderAmongTheOtherLinesOfTheAuditLog(t *testing.T) {
	st, _ := openState(t, newConfig(t))
	token := access.Token{Name: "ada"}
	logRefusal := func(action string) {
		require.NoError(t, st.LogRefusal(t.Context(), token, access.AuditEntry{Action: action}))
	}
	logRead := func(action string) {
		actor := &state.Actor{Token: token, Entry: access.AuditEntry{Action: action}}
		require.NoError(t, st.AuditRead(state.WithActor(t.Context(), actor)))
	}
	latestActions := func(limit int) []string {
		entries, err := st.Audit(t.Context(), state.AuditFilter{Token: token.Name, Limit: limit})
		require.NoError(t, err)
		var actions []string
		for _, entry := range entries {
			actions = append(actions, entry.Action)
		}
		return actions
	}

	logRefusal("0")
	logRead("1")
	logRefusal("2")
	logRefusal("3")
	logRead("4")
	logRefusal("5")

	assert.Equal(t, []string{"0", "1", "2", "3", "4", "5"}, latestActions(6))
	assert.Equal(t, []string{"3", "4", "5"}, latestActions(3))
}
