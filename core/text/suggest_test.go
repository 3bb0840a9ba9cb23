package text_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/text"
)

func TestCanonicalKeyIsInLowerCaseWithHyphens(t *testing.T) {
	assert.Equal(t, "max-age-limit", text.CanonicalKey("Max_AGE_limit"))
}

func TestSuggestNamesTheWordThatWasProbablyMeant(t *testing.T) {
	long := strings.Repeat("a", 63)
	tests := map[string]struct {
		word, known string

		// meant is empty if the advice is to list the known words.
		meant string
	}{
		"two letters swapped":            {word: "cuont", known: "base count", meant: "count"},
		"another case":                   {word: "COUNT", known: "count", meant: "count"},
		"three edits in a short word":    {word: "abcdexyz", known: "abcdefgh"},
		"a third of a longer word":       {word: "abcdefxyz", known: "abcdefghi", meant: "abcdefghi"},
		"more than a third":              {word: "abcdefgwxyz", known: "abcdefghijk"},
		"the nearer, though it is later": {word: "cors", known: "cards cores", meant: "cores"},
		"the first of two as near":       {word: "bat", known: "cat hat", meant: "cat"},
		"nothing in common":              {word: "xy", known: "ab"},
		"one letter in common":           {word: "ay", known: "ab", meant: "ab"},
		"a part of a name":               {word: "mode", known: "base harvest-mode", meant: "harvest-mode"},
		"too short a part":               {word: "ode", known: "harvest-mode"},
		"a typo beats a part":            {word: "mode", known: "harvest-mode made", meant: "made"},
		"a part beats a likeness":        {word: "stop-time", known: "stop-tXYZ agent-stop-time", meant: "agent-stop-time"},
		"64 bytes are compared":          {word: long + "b", known: long, meant: long},
		"65 bytes are not":               {word: long + "bb", known: long},
	}
	for name, test := range tests {
		known := strings.Fields(test.known)
		want := `did you mean "` + test.meant + `"?`
		if test.meant == "" {
			want = "choose from " + strings.Join(known, ", ")
		}
		assert.Equal(t, want, text.Suggest(test.word, known), name)
	}
}

func TestSuggestListsEveryChoice(t *testing.T) {
	known := strings.Fields(strings.Repeat("first ", 100) + "last")
	assert.True(t, strings.HasSuffix(text.Suggest("other", known), ", first, last"))
}

func TestSuggestSaysSoIfNoWordIsKnown(t *testing.T) {
	assert.Equal(t, "there are none", text.Suggest[string]("a", nil))
}
