package text_test

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/testing/property"
)

// maskPieces masks the pieces as one stream, and returns all that is shown.
func maskPieces(masker text.Masker, pieces ...string) string {
	var shown strings.Builder
	carry := ""
	for _, piece := range pieces {
		var masked string
		masked, carry = masker.MaskPiece(carry, piece)
		shown.WriteString(masked)
	}
	return shown.String()
}

// splitAnywhere cuts s into pieces. How long they are at most is random too.
func splitAnywhere(random *rand.Rand, s string) []string {
	longest := 1 + random.IntN(len(s))
	var pieces []string
	for s != "" {
		length := 1 + random.IntN(min(longest, len(s)))
		pieces = append(pieces, s[:length])
		s = s[length:]
	}
	return pieces
}

func TestAPieceShowsAtMostThreeBytesOfASecretAndCarriesThem(t *testing.T) {
	// The secret is 6162636465666768 in hexadecimal, and begins YWJjZGVm in base64.
	masker := text.NewMasker("abcdefgh")
	tests := map[string]struct{ carry, piece, masked, nextCarry string }{
		"nothing like the secret":     {piece: "<>", masked: "<>"},
		"one byte":                    {piece: "<a", masked: "<a", nextCarry: "a"},
		"three bytes":                 {piece: "<abc", masked: "<abc", nextCarry: "abc"},
		"four bytes":                  {piece: "<abcd", masked: "<***", nextCarry: "abcd"},
		"all but one byte":            {piece: "<abcdefg", masked: "<***", nextCarry: "abcdefg"},
		"all, and h may begin base64": {piece: "<abcdefgh", masked: "<***", nextCarry: "h"},
		"a middle part":               {carry: "abc", piece: "d", masked: "***", nextCarry: "abcd"},
		"the last part":               {carry: "abcdefg", piece: "h>", masked: "***>"},
		"a false start":               {carry: "abc", piece: ">", masked: ">"},
		"an empty piece":              {carry: "abc", nextCarry: "abc"},
		"seven hexadecimal digits":    {piece: "<6162636", masked: "<6162636", nextCarry: "6162636"},
		"eight hexadecimal digits":    {piece: "<61626364\n", masked: "<***\n", nextCarry: "61626364\n"},
		"three base64 characters":     {piece: "<YWJ\n", masked: "<YWJ\n", nextCarry: "YWJ\n"},
		"four base64 characters":      {piece: "<YWJj\n", masked: "<***\n", nextCarry: "YWJj\n"},
		"an empty line ends base64":   {carry: "YWJj\n", piece: "\r\n", masked: "\r\n"},
	}
	for name, test := range tests {
		masked, nextCarry := masker.MaskPiece(test.carry, test.piece)
		assert.Equal(t, test.masked, masked, name)
		assert.Equal(t, test.nextCarry, nextCarry, name)
	}
}

func TestASecretIsMaskedHoweverAStreamIsSplit(t *testing.T) {
	want := regexp.MustCompile(`^before [A-C]{0,3}\*+ between [A-C]{0,3}\*+ after$`)
	property.Check(t, 1000, func(random *rand.Rand) {
		secret := randomText(random, 4, 24, "A", "B", "C")
		pieces := splitAnywhere(random, "before "+secret+" between "+secret+" after")

		assert.Regexp(t, want, maskPieces(text.NewMasker(secret), pieces...))
	})
}

func TestNoFormOfASecretSurvivesHoweverAStreamIsSplit(t *testing.T) {
	// Only a beginning of the form may show: three bytes of the secret, not counting its quote, and
	// perhaps a part of the fourth. That is it&#39;s in HTML, and it%27s%2 in a URL.
	const mostShown = len("it&#39;s")
	masker := text.NewMasker(awkwardSecret)
	for name, form := range awkwardSecretForms {
		t.Run(name, func(t *testing.T) {
			property.Check(t, 100, func(random *rand.Rand) {
				masked := maskPieces(masker, splitAnywhere(random, "<"+form+">")...)

				shown, rest, _ := strings.Cut(masked, "***")
				assert.LessOrEqual(t, len(shown), len("<")+mostShown, masked)

				// Quotes and backslashes alone tell nothing. One character of base64 may follow its
				// needle.
				assert.Regexp(t, `^[*'"\\]*\w?>$`, rest, masked)
			})
		})
	}
}

func TestAnEscapeThatIsCutInTwoIsCarriedAndHidden(t *testing.T) {
	tests := map[string]struct{ secret, first, second, want string }{
		"percent-encoding":    {secret: "abcd/e f", first: "<abcd%2", second: "fe%20f>", want: "<******>"},
		"the first byte":      {secret: "/ab cd", first: "<%2", second: "fab%20cd>", want: "<%2***>"},
		"an entity":           {secret: "abcd<e", first: "<abcd&l", second: "t;e>", want: "<******>"},
		"an octal escape":     {secret: "abcdé", first: `<abcd\303\2`, second: "51>", want: "<******>"},
		"a surrogate pair":    {secret: "abcd😀", first: `<abcd\ud83d\ude0`, second: "0>", want: "<******>"},
		"after other text":    {secret: "abcd", first: "abcd%2", second: "0", want: "***%20"},
		"only like an escape": {secret: "abcd", first: "100%", second: " R&D", want: "100% R&D"},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, maskPieces(text.NewMasker(test.secret), test.first, test.second), name)
	}
}

// This is "export -p" for a key in JSON. An engine's log gives its lines without their line breaks.
func TestEachQuotedLineOfASecretIsMaskedByItself(t *testing.T) {
	masker := text.NewMasker("{\n  \"key\": \"hunter2\"\n}")

	assert.Equal(t, `\"***\"`, maskPieces(masker, `\"key\": \"hunter2\"`))
	assert.NotContains(t, maskPieces(masker, "KEY=\"{\n", `  \"key\": \"hunter2\"`+"\n", "}\"\n"), "hunter2")
}

// This is "echo $TOKEN | base64", and an HTTP Basic header with a user's name of any length.
func TestASecretIsMaskedInsideWrappedBase64(t *testing.T) {
	// The bytes before the secret are zeros, which encode as A. So this leaves what tells anything.
	dataOnly := strings.NewReplacer("A", "", "*", "", "=", "", "\n", "")

	// The line break after the secret has two characters. Before a wrap, three characters of the
	// secret can show, and one more that it shares with the byte before it.
	const lineBreakCharacters, charactersBeforeWrap = 2, 4

	property.Check(t, 300, func(random *rand.Rand) {
		secret := randomText(random, 12, 200, strings.Split("!/09:?AZ_az~", "")...)
		before := strings.Repeat("\x00", random.IntN(81))
		alphabet := property.Pick(random, base64.StdEncoding, base64.RawURLEncoding)
		encoded := alphabet.EncodeToString([]byte(before + secret + "\n"))
		var lines []string
		for line := range slices.Chunk([]byte(encoded), property.Pick(random, 64, 76, 1000)) {
			lines = append(lines, string(line)+"\n")
		}
		masker := text.NewMasker(secret)

		whole := masker.Mask(strings.Join(lines, ""))
		require.LessOrEqual(t, len(dataOnly.Replace(whole)), lineBreakCharacters, whole)

		// If a line ends with the needle, the character that the secret shares with its line break
		// begins the next line, and shows too.
		byLine := maskPieces(masker, lines...)
		require.LessOrEqual(t, len(dataOnly.Replace(byLine)), lineBreakCharacters+charactersBeforeWrap+1, byLine)
	})
}
