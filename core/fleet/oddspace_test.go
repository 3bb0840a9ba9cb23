package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOddSpaceThatBreaksAFileIsNamed(t *testing.T) {
	const pool = "pools:\n  web:\n"
	assertRefused(t, map[string]string{
		pool + "    count:\u00a03\n    base: host\n": "fleet.yaml:3:11: there is a no-break space (U+00A0) here",
		pool + "    count:\u202f3\n":                 "3:11: there is a no-break space (U+202F)",
		pool + "\u00a0\u00a0\u00a0\u00a0count: 3\n":  "3:1: there is a no-break space",
		pool + "    count\u200b: 3\n":                "3:10: there is an invisible character (U+200B)",
		pool + "    count\u2060: 3\n":                "3:10: there is an invisible character (U+2060)",
		pool + "    count\ufeff: 3\n":                "3:10: there is an invisible character (U+FEFF)",
		pool + "    count:\u30003\n":                 "3:11: there is a character that looks like a space (U+3000)",
		"{x-é: 1, model\u200b: a}":                   "1:15: there is an invisible character",
		paddedTo(1<<20, "model\u200b: a"):            "1:6: there is an invisible character",
	})
}

func TestTheOddSpaceNearestToTheFailureIsNamed(t *testing.T) {
	const harmless = ": a\u00a0b\n"
	assertRefused(t, map[string]string{
		"x-a" + harmless + "model\u200b: a\nx-b" + harmless:                     "2:6: there is an invisible",
		"x-a" + harmless + "x-b: 1\nx-c: 1\nx-d: 1\nmodel: >\n  a\u200b\n":      "6:4: there is an invisible",
		"model: |\n  #\u00a0a\n":                                                "2:4: there is a no-break",
		"cloud:\n  # a\u00a0note\n  \u200bname: a\n":                            "3:3: there is an invisible",
		"x-a: &a\n  # a\u00a0note\n\n\n  a\u200b\nmodel: *a\n":                  "5:4: there is an invisible",
		"x-a: &a\u200b a\nx-b: 1\nmodel: *a\n # a\u00a0note\n":                  "1:8: there is an invisible",
		"x-a: &a\u200b a\nmodel: *a\nx-b" + harmless:                            "1:8: there is an invisible",
		"x-a: &a\u200b a\nx-b: 1\nmodel: *a\nx-c" + harmless + "x-d" + harmless: "4:7: there is a no-break",
	})
}

func TestAnOddSpaceThatIsNotTheCauseIsLeftAlone(t *testing.T) {
	const pool = "pools:\n  web:\n    run: echo 1\u00a0km\n"

	assert.EqualValues(t, "echo 1\u00a0km", mustParse(t, pool).Pools[0].Recipe.Run)
	assertRefused(t, map[string]string{
		pool + "    cuont: 2\n": `did you mean "count"`,
		paddedTo(1<<20+1, pool): "larger than 1 MiB",
	})
}
