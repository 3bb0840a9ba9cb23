package text_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/text"
)

func TestJoinSpellsOutAtMostTwentyWords(t *testing.T) {
	twenty := strings.Repeat("a, ", 19) + "a"

	assert.Empty(t, text.Join[string](nil))
	assert.Equal(t, twenty, text.Join(slices.Repeat([]string{"a"}, 20)))
	assert.Equal(t, twenty+" and 1 more", text.Join(slices.Repeat([]string{"a"}, 21)))
}

func TestCountUsesTheSingularOnlyForOne(t *testing.T) {
	assert.Equal(t, "0 machines", text.Count(0, "machine"))
	assert.Equal(t, "1 machine", text.Count(1, "machine"))
	assert.Equal(t, "1 try", text.Count(1, "try"))
	assert.Equal(t, "2 tries", text.Count(2, "try"))
}

func TestConversionsKeepNilApartFromEmpty(t *testing.T) {
	type name string
	assert.Equal(t, []name{"a", "b"}, text.As[name]([]string{"a", "b"}))
	assert.Equal(t, []string{}, text.Strings([]name{}))
	assert.Nil(t, text.Strings[name](nil))
}
