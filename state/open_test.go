package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

func TestAnEarlierControllerIsFencedOff(t *testing.T) {
	cfg := newConfig(t)
	_, earlier := openState(t, cfg)
	_, later := openState(t, cfg)

	assert.ErrorIs(t, earlier.SetPaused(t.Context(), true), provision.ErrFenced)
	assert.NoError(t, later.SetPaused(t.Context(), true))
}

func TestANewerDatabaseIsRefusedAndLeftUnchanged(t *testing.T) {
	cfg := newConfig(t)
	openState(t, cfg)
	db := openRawDatabase(t, cfg.Location)
	_, err := db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, TRUE)`)
	require.NoError(t, err)
	before := dumpDatabase(t, cfg.Location)

	_, err = state.Open(t.Context(), cfg)

	assert.ErrorContains(t, err, "use a newer croft")
	assert.Equal(t, before, dumpDatabase(t, cfg.Location))
}
