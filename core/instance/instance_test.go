package instance_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
)

func TestAnIDMustBeShortAndPrintable(t *testing.T) {
	for _, id := range []instance.ID{"i-1", "zone a/é", instance.ID(strings.Repeat("a", 256))} {
		assert.NoError(t, id.Validate())
	}
	errorsByID := map[instance.ID]string{
		"":                                    "is empty",
		"a\nb":                                "cannot be printed",
		"a\xff":                               "cannot be printed",
		instance.ID(strings.Repeat("a", 257)): "longer than 256 bytes",
	}
	for id, want := range errorsByID {
		assert.ErrorContains(t, id.Validate(), want, id)
	}
}

func TestHasNeedsEveryWantedKeyWithItsValue(t *testing.T) {
	tags := instance.Tags{"a": "1", "b": "2"}

	assert.True(t, tags.Has(nil))
	assert.True(t, tags.Has(instance.Tags{"a": "1"}))
	assert.False(t, tags.Has(instance.Tags{"a": "1", "b": "other"}))
	assert.False(t, tags.Has(instance.Tags{"absent": ""}))
}

func TestTagsWithoutATokenGiveNone(t *testing.T) {
	assert.Empty(t, instance.Tags{}.Token())
	assert.Equal(t, instance.Token("abc"), instance.Tags{"croft-token": "abc"}.Token())
}

func TestNewTokensAreValidAndSortByAge(t *testing.T) {
	var previous instance.Token
	for range 1000 {
		token := instance.NewToken()
		require.True(t, token.Valid(), token)
		require.Greater(t, token, previous)
		previous = token
	}
}

func TestATokenHas26CharactersOfItsAlphabet(t *testing.T) {
	half := instance.Token(strings.Repeat("v", 12))

	assert.True(t, (half + "09" + half).Valid())
	for _, middle := range []instance.Token{"0", "000", "0w", "0A", "0-"} {
		assert.False(t, (half + middle + half).Valid(), middle)
	}
}
