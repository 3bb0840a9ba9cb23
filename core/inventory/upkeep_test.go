package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/scale"
)

func TestAPoolsUpkeepIsTheSameAfterItHasBeenSent(t *testing.T) {
	sent := newClaimablePool()
	sent.HealAfter = time.Hour
	sent.Price = 41_600
	sent.Volumes = []inventory.Volume{{Path: "/cache", Scope: inventory.PoolScope}, {Path: "/home", Scope: inventory.ClaimScope}}
	sent.Scale = &scale.Policy{Limits: scale.Limits{Max: 5, Spare: 1}, IdleTimeout: time.Minute}
	sent.Forge = &ci.Forge{Type: ci.Gitea, URL: "https://git.example.com/acme", Credential: "forge", Labels: ci.Labels{"linux"}}
	sent.EnvFrom = inventory.OutputRefs{"DATABASE": "db.url"}
	sent.SettingsFrom = inventory.OutputRefs{"subnet": "net.subnet_id"}

	received := newPool()
	require.NoError(t, received.ParseUpkeep(sent.EncodeUpkeep()))
	assert.Equal(t, sent, received)
}

func TestAKeyOfALaterReleaseIsSkippedWhenStoredAndRefusedWhenSent(t *testing.T) {
	pool := newPool()
	keys := pool.EncodeUpkeep()
	keys["later-key"] = "1"

	require.NoError(t, pool.DecodeUpkeep(keys))
	assert.Equal(t, newPool(), pool)
	require.ErrorContains(t, pool.ParseUpkeep(keys), "later-key")
}
