package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/model"
)

// paddedTo returns a file with a comment at its end that brings it to a size.
func paddedTo(size int, file string) string {
	return file + "\n" + strings.Repeat("#", size-len(file)-1)
}

func TestAFileHasExactlyOneDocument(t *testing.T) {
	assertRefused(t, map[string]string{
		"":                        "fleet.yaml: the file is empty",
		"{}":                      "fleet.yaml: the file is empty",
		"---\nnull\n":             "fleet.yaml: the file is empty",
		"\xff\x00":                "fleet.yaml: the file is not text",
		"model: a\n---\nmodel: b": "3:1: a second document begins here",
	})
}

func TestAFileHasAtMostOneMebibyte(t *testing.T) {
	mustParse(t, paddedTo(1<<20, "model: a"))
	assertRefused(t, map[string]string{paddedTo(1<<20+1, "model: a"): "the file is larger than 1 MiB"})
}

func TestValuesNestAtMost32Deep(t *testing.T) {
	brackets := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	dashes := func(depth int) string { return strings.Repeat("- ", depth) }

	mustParse(t, "x-a: "+brackets(32)+"\nx-b: "+brackets(32))
	mustParse(t, "x-a: ["+strings.Repeat("{}, ", 40)+"]")
	mustParse(t, "x-a:\n"+dashes(32)+"a\n"+dashes(32)+"b")
	mustParse(t, "x-a:\n"+dashes(16)+brackets(16))

	const tooDeep = "values are nested more than 32 deep"
	assertRefused(t, map[string]string{
		"x-a: " + brackets(33):                    "1:38: " + tooDeep,
		"x-a: []\nx-b: " + brackets(33):           "2:38: " + tooDeep,
		"x-a: [[]," + brackets(32) + "]":          tooDeep,
		"x-a: ]]" + brackets(33):                  tooDeep,
		"x-a: " + strings.Repeat("{a: ", 33):      tooDeep,
		"x-a:\n" + dashes(33) + "a":               "2:65: " + tooDeep,
		"x-a:\n" + strings.Repeat("? ", 33) + "a": tooDeep,
		"x-a:\n" + dashes(16) + brackets(17):      tooDeep,
		"x-a: " + strings.Repeat("[", 100_000):    tooDeep,
	})
}

func TestAliasesExpandToAtMostHalfAMillionValues(t *testing.T) {
	// The root and its two keys are 3 values, the text is 1,000 since each 64 bytes add one, and
	// the list is 1 and its items.
	withValues := func(total int) string {
		inList := total - 3 - 1000 - 1
		items := strings.Repeat("*text,", inList/1000) + strings.Repeat("a,", inList%1000)
		return "x-a: &text " + strings.Repeat("a", 999*64) + "\nx-b: [" + items + "]"
	}
	mustParse(t, withValues(500_000))

	aliasesOfAliases := "x-0: &a0 [a]\n"
	for level := range 9 {
		aliases := strings.Repeat(fmt.Sprintf("*a%d,", level), 9)
		aliasesOfAliases += fmt.Sprintf("x-%[1]d: &a%[1]d [%s]\n", level+1, aliases)
	}
	assertRefused(t, map[string]string{
		withValues(500_001): "aliases expand to more than 500000 values",
		aliasesOfAliases:    "aliases expand to more than 500000 values",
	})
}

func TestTheUsualMistakesOfSyntaxAreNamed(t *testing.T) {
	assertRefused(t, map[string]string{
		"pools:\n\tweb: {}":                "2:1: a tab is used for indentation; use spaces",
		"pools:\n  \tweb: a: b":            "a tab is used for indentation",
		"\n```yaml\nmodel: a\n```":         "the file begins with a fence of Markdown",
		"pools:\n  web:\n    run: a: b":    "not allowed in this context; check the indentation here and below",
		"model: *a":                        `1:8: no anchor "a" comes before this alias`,
		"x-a: &a [*a]":                     `no anchor "a" comes before this alias`,
		"x-a: {<<: text}":                  "1:11: << takes a map, not a single value",
		"x-a: &list [a]\nx-b: {*list : b}": "a key must be a single value, not a list",
		"x-a: {*b : c}":                    `no anchor "b"`,
	})

	_, err := parse("model: [a")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "check the indentation")
}

func TestAMapsOwnKeysBeatMergedOnesAndEarlierSourcesBeatLaterOnes(t *testing.T) {
	parsed := mustParse(t, `
x-first: &first {A: first, B: first}
x-second: &second {A: second, B: second, C: second}
config: {<<: {harvest_limit: 1, harvest-grace: 1m}, harvest-limit: 2}
pools:
  web:
    env: {<<: [*first, *second], A: own}
`)
	assert.Equal(t, map[string]string{"A": "own", "B": "first", "C": "second"}, parsed.Pools[0].Recipe.Env)
	assert.Equal(t, config.Values{"harvest-limit": "2", "harvest-grace": "1m"}, parsed.Config)
}

func TestAColonWithoutASpaceIsPartOfAValue(t *testing.T) {
	parsed := mustParse(t, "cloud: {name: c, type: ssh, settings: {hosts: [10.0.0.1:22, b:2]}}\n"+
		"pools: {p: {run: echo a:b, base: debian:12}}")

	assert.Equal(t, model.Settings{"hosts": "10.0.0.1:22,b:2"}, parsed.Cloud.Settings)
	assert.Equal(t, "debian:12", parsed.Pools[0].Base)
	assert.EqualValues(t, "echo a:b", parsed.Pools[0].Recipe.Run)
}

func TestAnItemWithOneKeyStaysAMap(t *testing.T) {
	for _, containers := range []string{
		"\n      - count: 2",
		"\n      - <<: {count: 2}",
		"[count: 2]",
		`[{"count":2}]`,
		"\n      - \"count\": 2\n        base: a",
	} {
		pool := mustParse(t, "pools:\n  web:\n    containers: "+containers).Pools[0]
		assert.Equal(t, 2, pool.PerHost(), containers)
	}
}
