package output

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/croftworks/croft/testing/property"
)

// awkwardText returns a few pieces of text that mean something to YAML or to a terminal.
func awkwardText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(property.Pick(random,
			"\x1b[31m", "\r", "\t", "\n", " ", "\x00", "\x7f", "\u0085", "\u009b", "\u2028", "\ufeff", "é", "😀",
			"a", ": ", " #", "-", "<<", "'", `"`, `\`, "null", "~", "1", "0x1", "---", "2030-01-31",
		))
	}
	return text.String()
}

func TestYAMLReadsBackAsTheSameDataAndHasNoControlCharacters(t *testing.T) {
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }

	property.Check(t, 1000, func(random *rand.Rand) {
		values := []any{awkwardText(random), 7, true, nil, []any{}, map[string]any{}}
		data := map[string]any{awkwardText(random): values}

		written := encode(t, AsYAML, data)

		require.False(t, strings.ContainsFunc(written, isControl), "%q", written)
		var read map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(written), &read))
		require.Equal(t, data, read)
	})
}

func TestYAMLQuotesWhatAnOlderReaderWouldTakeForAnotherType(t *testing.T) {
	data := Object{"all": []any{"off", "1:30", "running", uint64(1) << 63}}
	assert.Equal(t, "all:\n- \"off\"\n- \"1:30\"\n- running\n- 9223372036854775808\n", encode(t, AsYAML, data))
}

func TestYAMLIsInBlockStyleWithDashesBelowTheirKey(t *testing.T) {
	data := Object{
		"empty": Object{"list": []any{}, "object": Object{}},
		"items": []any{Object{"a": 1, "b": []any{"x: y"}, "c": Object{"d": nil}}, []any{1, 2}, Object{}},
	}
	assert.Equal(t, `empty:
  list: []
  object: {}
items:
- a: 1
  b:
  - 'x: y'
  c:
    d: null
- - 1
  - 2
- {}
`, encode(t, AsYAML, data))
}

// nestedValue returns a value with lists and objects down to a depth, some of whose keys are very long.
func nestedValue(random *rand.Rand, depth int) any {
	if depth == 0 {
		return awkwardText(random) + strings.Repeat("é word", property.Pick(random, 0, 0, 40))
	}
	list := []any{}
	object := map[string]any{}
	for range random.IntN(3) {
		child := nestedValue(random, random.IntN(depth))
		list = append(list, child)
		object[awkwardText(random)+strings.Repeat("k", property.Pick(random, 1, 1, 2000))] = child
	}
	return property.Pick[any](random, list, object)
}

func TestNestedYAMLReadsBackAsTheSameData(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		data := nestedValue(random, 5)

		var read any
		require.NoError(t, yaml.Unmarshal([]byte(encode(t, AsYAML, data)), &read))
		require.Equal(t, data, read)
	})
}
