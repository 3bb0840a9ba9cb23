package output

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/testing/property"
)

func TestPlainReplacesOnlyWhatIsNotPrintable(t *testing.T) {
	assert.Equal(t, "é 😀  [31m a b", Plain("é 😀 \x1b[31m\ta\nb"))
}

func TestPlainTextHasNoControlCharacters(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		assert.False(t, strings.ContainsFunc(Plain(awkwardText(random)), unicode.IsControl))
	})
}

func TestLinefWritesExactlyOneLine(t *testing.T) {
	var written strings.Builder
	Linef(&written, "machine %s", "3\nforged line")
	BlankLine(&written)
	assert.Equal(t, "machine 3 forged line\n\n", written.String())
}

func TestLinesKeepsLineBreaksAndEndsTheLastLine(t *testing.T) {
	for text, want := range map[string]string{
		"":            "",
		"a":           "a\n",
		"a\n":         "a\n",
		"\na\rb\n\nc": "\na b\n\nc\n",
	} {
		var written strings.Builder
		Lines(&written, text)
		assert.Equal(t, want, written.String(), "%q", text)
	}
}
