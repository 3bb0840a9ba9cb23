package inventory

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

// laterRecipe is the recipe of a later release, which has added a key.
type laterRecipe struct {
	work.Recipe
	Volume string `json:"volume,omitempty"`
}

func TestANewKeyChangesTheDigestOnlyWhenItIsSet(t *testing.T) {
	digestOf := func(recipe any) Definition {
		definition, err := digest(false, "", "", "", recipe)
		require.NoError(t, err)
		return definition
	}
	recipe := work.Recipe{Run: "serve"}

	assert.Equal(t, digestOf(recipe), digestOf(laterRecipe{Recipe: recipe}))
	assert.NotEqual(t, digestOf(recipe), digestOf(laterRecipe{Recipe: recipe, Volume: "data"}))
}

func TestAStoredRecipeWithANewKeyCanBeRead(t *testing.T) {
	recipe := work.Recipe{Run: "serve"}
	stored, err := json.Marshal(laterRecipe{Recipe: recipe, Volume: "data"})
	require.NoError(t, err)

	var read work.Recipe
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, recipe, read)
}
