package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/testing/property"
)

// randomText returns from least to most of the parts, joined. A part may come more than once.
func randomText(random *rand.Rand, least, most int, parts ...string) string {
	var joined strings.Builder
	for range least + random.IntN(most-least+1) {
		joined.WriteString(property.Pick(random, parts...))
	}
	return joined.String()
}

func TestLineMakesOneShortPrintableLine(t *testing.T) {
	linesByText := map[string]string{
		"":                         "",
		" a \t\r\n b\u00a0c ":      "a b c",
		"a\x07b\u202ec":            "a b c",
		"\x1b[1;31mred\x1b[0m\xff": "red?",
		strings.Repeat("é", 600):   strings.Repeat("é", 600),
		strings.Repeat("é", 601):   strings.Repeat("é", 599) + "…",
	}
	for raw, want := range linesByText {
		assert.Equal(t, want, text.Line(raw))
		assert.Equal(t, raw == want, text.IsLine(raw))
	}
}

func TestNoTextCanSteerATerminalThroughLine(t *testing.T) {
	property.Check(t, 300, func(random *rand.Rand) {
		line := text.Line(randomText(random, 0, 12, "\x1b", "[", "31", "m", "\r", " ", "\xff", "\u009b", "é"))

		assert.True(t, utf8.ValidString(line))
		assert.False(t, strings.ContainsFunc(line, unicode.IsControl), "%q", line)
		assert.True(t, text.IsLine(line))
	})
}

func TestUncolouredKeepsTheLayout(t *testing.T) {
	assert.Equal(t, "a\n\tb", text.Uncoloured("\x1b[?25l\x1b[32ma\x1b[m\n\tb"))
}
