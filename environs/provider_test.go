package environs_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/plugin"
	"github.com/croftworks/croft/environs/process"
)

// Of these two types, only process is a container type.
var providers = environs.Providers{plugin.Provider{}, process.Provider{}}

func TestEveryProviderIsACloudType(t *testing.T) {
	for _, want := range providers {
		got, err := providers.Cloud(want.Describe().Type)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestOnlyAProviderThatSaysSoIsAContainerType(t *testing.T) {
	got, err := providers.Container("process")
	require.NoError(t, err)
	assert.Equal(t, process.Provider{}, got)

	_, err = providers.Container("plugin")
	assert.EqualError(t, err, `unknown container type "plugin"; choose from process`)
}

func TestAnUnknownTypeIsNotValidAndGetsASuggestion(t *testing.T) {
	_, err := providers.Cloud("plugn")
	assert.ErrorIs(t, err, errors.NotValid)
	assert.EqualError(t, err, `unknown cloud type "plugn"; did you mean "plugin"?`)
}

func TestEachTypeHasADirectoryOfItsOwn(t *testing.T) {
	assert.Equal(t, "/clouds/oci", environs.Description{Type: "oci"}.Dir("/clouds"))
}
