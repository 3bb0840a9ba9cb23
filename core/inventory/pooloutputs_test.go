package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
)

func TestAPoolIsRedefinedByANewOutputAndNotByAMissingOne(t *testing.T) {
	declared := inventory.Pool{
		EnvFrom:      inventory.OutputRefs{"KEY": "net.key"},
		SettingsFrom: inventory.OutputRefs{"subnet": "net.subnet"},
	}
	taking := func(former inventory.Pool, key, subnet inventory.OutputValue) inventory.Pool {
		pool, err := declared.WithOutputs(map[inventory.OutputRef]inventory.OutputValue{"net.key": key, "net.subnet": subnet}, former.Kind)
		require.NoError(t, err)
		return pool
	}
	key := inventory.OutputValue{ForEnv: "secret", Sensitive: true}
	missing := inventory.OutputValue{Trouble: "it has no value"}

	first := taking(inventory.Pool{}, key, inventory.OutputValue{ForSetting: "a"})
	assert.Empty(t, first.MissingOutput)
	assert.Equal(t, "a", first.Settings["subnet"])
	assert.Equal(t, []string{"KEY"}, first.Recipe.SecretEnv)

	assert.NotEqual(t, first.Definition, taking(first, key, inventory.OutputValue{ForSetting: "b"}).Definition)

	lacking := taking(first, missing, missing)
	assert.Equal(t, first.Definition, lacking.Definition)
	assert.Equal(t, "it has no value", lacking.MissingOutput)

	exposing := taking(first, key, inventory.OutputValue{ForSetting: "b", Sensitive: true})
	assert.Equal(t, "a", exposing.Settings["subnet"])
	assert.Contains(t, exposing.MissingOutput, "settings are not secret")
}
