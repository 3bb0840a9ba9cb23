package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
)

func TestEveryDefaultIsInItsCanonicalSpelling(t *testing.T) {
	for _, key := range config.Keys() {
		values, err := config.ParseValues(map[string]string{string(key): key.Default()})
		require.NoError(t, err)
		assert.Equal(t, config.Values{key: key.Default()}, values)
	}
}

func TestAKeysDocNamesTheLimitsThatMatter(t *testing.T) {
	assert.Equal(t, "starts in flight for the model; from 1 to 1000", config.Key("num-provision-workers").Doc())
	assert.Equal(t, "how often the cloud is listed; at least 1s", config.Key("sweep-interval").Doc())
	assert.Equal(t, "limit of one cloud call", config.ProvisionTimeoutKey.Doc())
}

func TestOnlyCountsAreNumeric(t *testing.T) {
	assert.True(t, config.Key("harvest-limit").Numeric())
	assert.True(t, config.Key("max-instances").Numeric())
	assert.False(t, config.Key("harvest-grace").Numeric())
	assert.False(t, config.Key("unknown").Numeric())
}
