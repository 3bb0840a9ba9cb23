package text_test

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/testing/property"
)

func TestMaskReplacesEachRunOfSecretsOnce(t *testing.T) {
	tests := map[string]struct {
		secrets       []string
		printed, want string
	}{
		"no secret":          {printed: "abcd", want: "abcd"},
		"the whole text":     {secrets: []string{"abcd"}, printed: "abcd", want: "***"},
		"several times":      {secrets: []string{"abcd"}, printed: "abcd.abcd.abcdabcd", want: "***.***.***"},
		"overlapping":        {secrets: []string{"abcd", "cdef"}, printed: "<abcdef>", want: "<***>"},
		"one inside another": {secrets: []string{"bcde", "abcdef"}, printed: "<abcdef>", want: "<***>"},
		"three bytes":        {secrets: []string{"abc", "", "wxyz"}, printed: "abc 616263 wxyz", want: "abc 616263 ***"},
		"only its beginning": {secrets: []string{"abcdefgh"}, printed: "abcdefg", want: "abcdefg"},
		"each line":          {secrets: []string{"line1\n  four\r\nabc\n"}, printed: "four abc line1", want: "*** abc ***"},
		"all its lines":      {secrets: []string{"line1\nabc"}, printed: "<line1\nabc>", want: "<***>"},
		"trimmed first":      {secrets: []string{"abcd\n"}, printed: "<61626364>", want: "<***>"},
		"short if trimmed":   {secrets: []string{"abc\n"}, printed: "abc 616263 6162630a", want: "abc 616263 ***"},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, text.Mask(test.printed, test.secrets...), name)
	}
}

// awkwardSecret has characters that each encoding escapes in its own way.
const awkwardSecret = `it's a/b+c "q" $x&\n~é!`

// awkwardSecretForms has awkwardSecret as various programs print it, without any quotes around it.
var awkwardSecretForms = map[string]string{
	"as it is":             awkwardSecret,
	"bash -x":              `it'\''s a/b+c "q" $x&\n~é!`,
	"Python's shlex":       `it'"'"'s a/b+c "q" $x&\n~é!`,
	"printf %q":            `it\'s\ a/b+c\ \"q\"\ \$x\&\\n~é\!`,
	"bash in the C locale": `it\'s a/b+c "q" $x&\\n~\303\251!`,
	"export -p":            `it's a/b+c \"q\" \$x&\\n~é!`,
	"JSON in ASCII":        `it's a\/b+c \"q\" $x&\\n~\u00e9!`,
	"HTML":                 `it&#39;s a/b+c &quot;q&quot; $x&amp;\n~é!`,
	"a query":              url.QueryEscape(awkwardSecret),
	"a path":               url.PathEscape(awkwardSecret),
	"a URL in lower case":  `it%27s%20a/b%2bc%20%22q%22%20%24x%26%5cn~%c3%a9%21`,
	"hexadecimal":          hex.EncodeToString([]byte(awkwardSecret)),
	"upper-case hex":       strings.ToUpper(hex.EncodeToString([]byte(awkwardSecret))),
	"base64":               base64.RawStdEncoding.EncodeToString([]byte(awkwardSecret)),
	"base64 for URLs":      base64.RawURLEncoding.EncodeToString([]byte(awkwardSecret)),
}

func TestASecretIsMaskedInEachEncoding(t *testing.T) {
	masker := text.NewMasker(awkwardSecret)
	for name, form := range awkwardSecretForms {
		assert.Equal(t, "***", masker.Mask(form), name)
		assert.Equal(t, "T='***' ok\n", masker.Mask("T='"+form+"' ok\n"), name)
		assert.True(t, masker.Finds(form), name)
	}
}

func TestAnotherValueIsLeftAsItIs(t *testing.T) {
	const printed = `it's a/b+c 100% & "more" \u12`
	masker := text.NewMasker(awkwardSecret)

	assert.Equal(t, printed, masker.Mask(printed))
	assert.False(t, masker.Finds(printed))
}

func TestEachEscapeIsDecodedAndNoMore(t *testing.T) {
	tests := map[string]struct{ secret, printed, want string }{
		"an escape comes first":        {secret: "/abc", printed: "x%2fabc.", want: "x***."},
		"an escape comes last":         {secret: "abc/", printed: ".abc%2f", want: ".***"},
		"a plus for a space":           {secret: "a b/c", printed: "a+b/c", want: "***"},
		"a percent sign and no hex":    {secret: "a%zz b", printed: "a%zz%20b", want: "***"},
		"a percent sign near the end":  {secret: "a b%4", printed: "a%20b%4", want: "***"},
		"a surrogate pair":             {secret: "abc😀", printed: `abc\ud83d\ude00`, want: "***"},
		"a pair inside":                {secret: "a😀b", printed: `.a\ud83d\ude00b.`, want: ".***."},
		"two escapes that are no pair": {secret: "aéèb", printed: `a\u00e9\u00e8b`, want: "***"},
		"half a pair":                  {secret: "de00xy", printed: `\ud83d..de00\x78y`, want: `\ud83d..***`},
		"an escape before a half":      {secret: "\tabc", printed: `\x09abc\ude00`, want: `***\ude00`},
		"bytes in hexadecimal":         {secret: "café", printed: `caf\xc3\xa9`, want: "***"},
		"the longest entity":           {secret: "abc\U0010FFFD", printed: "abc&#x10FFFD;", want: "***"},
		"too long for an entity":       {secret: "abcd", printed: "abc&#x0000064;", want: "abc&#x0000064;"},
		"an entity for a semicolon":    {secret: "abc;d", printed: "abc&#59;d", want: "***"},
		"an ampersand and no entity":   {secret: "a&b<c", printed: "a&b&lt;c", want: "***"},
		"an ampersand at the end":      {secret: "a<bc&", printed: "a&lt;bc&", want: "***"},
		"an entity in the secret":      {secret: "a&lt;b", printed: "a&amp;lt;b", want: "***"},
		"an escaped backslash":         {secret: `ab\cd`, printed: `ab&#92;cd`, want: "***"},
		"four bytes without quotes":    {secret: `a'b'cd`, printed: `a\'b\'cd`, want: "***"},
		"three bytes without quotes":   {secret: `a'b'c`, printed: `"abc"`, want: `"abc"`},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, text.Mask(test.printed, test.secret), name)
	}
}

// In base64 a character has six bits, so one at either end of a secret may have bits of both the
// secret and its neighbour. Exactly the characters that have any bit of the secret are hidden.
func TestBase64HidesEveryCharacterWithABitOfTheSecret(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		anyBytes := func(count int) string {
			return randomText(random, count, count, "\x00", "\x34", "\x67", "\x9a", "\xd3", "\xfb", "\xff")
		}
		before := anyBytes(random.IntN(5))
		secret := "S" + anyBytes(6+random.IntN(6))
		after := anyBytes(random.IntN(3))
		alphabet := property.Pick(random, base64.StdEncoding, base64.RawURLEncoding)
		encoded := alphabet.EncodeToString([]byte(before + secret + after))

		firstBit := 8 * len(before)
		lastBit := 8*len(before+secret) - 1
		want := encoded[:firstBit/6] + "***" + encoded[lastBit/6+1:]
		assert.Equal(t, want, text.Mask(encoded, secret))
	})
}

func TestOnlyANeighbourInBase64IsHiddenWithASecret(t *testing.T) {
	// "xabcd" is eGFiY2Q in base64, of which FiY2 depends on "abcd" alone.
	wantByPrinted := map[string]string{
		"eGFiY2Q=": "e***=",
		"GFiY2Q":   "***",
		"FiY2":     "***",
		"<FiY2>":   "<***>",
	}
	for printed, want := range wantByPrinted {
		assert.Equal(t, want, text.Mask(printed, "abcd"))
	}
}

func TestWrappedLinesAreMaskedAsOne(t *testing.T) {
	assert.Equal(t, "00\n***\r\n00\n", text.Mask("00\n616\r\n263\n64\r\n00\n", "abcd"))
}

func TestTheSecretPartsOfAnyURLAreMasked(t *testing.T) {
	name19 := strings.Repeat("n", 19)
	wantByPrinted := map[string]string{
		`from "git::https://bot:hunter2@host/m.git": failed`: `from "git::https://bot:***@host/m.git": failed`,
		"postgres://u:p@ss@db:5432/x and redis://:abc@cache": "postgres://u:***@db:5432/x and redis://:***@cache",
		"https://key:ab/cd+ef@host/m":                        "https://key:***@host/m",
		"https://" + name19 + "x@a http://" + name19 + "y@b": "https://***@a http://***@b",
		"https://" + name19 + "x:x-oauth@host":               "https://***:***@host",
		"git::ssh://git@host/m?ref=v1&sshkey=LS0tLS1C":       "git::ssh://git@host/m?ref=v1&sshkey=***",
		"s3::b?aws_access_key_secret=a&aws_access_token=b&c": "s3::b?aws_access_key_secret=***&aws_access_token=***&c",
	}
	for printed, want := range wantByPrinted {
		assert.Equal(t, want, text.Mask(printed))
		assert.False(t, text.NewMasker("other").Finds(printed), "Finds is only about the masker's own secrets")

		masked, _ := text.Masker{}.MaskPiece("", printed)
		assert.Equal(t, want, masked)
	}
}

func TestAURLWithoutASecretIsLeftAsItIs(t *testing.T) {
	for _, printed := range []string{
		"http://host:8080/users/a@b.example",
		"ssh://git@host:22/m.git, mail a@b",
		"docker://debian:12@sha256:0123",
		"https://[::1]:17170/a@b",
		"https://" + strings.Repeat("n", 19) + "@host",
		"s3::b?aws_access_key_id=AKIA",
	} {
		assert.Equal(t, printed, text.Mask(printed))
	}
}

func TestBrokenEscapesNeverHideASecretFromTheMask(t *testing.T) {
	noise := []string{`\`, `\u`, `\ud83d`, "%", "%4", "&", ";", "&#", "'", "\n", "\xff", "a", "://", ":", "@", "+"}
	property.Check(t, 1000, func(random *rand.Rand) {
		secret := "SECRET" + randomText(random, 0, 6, noise...)
		printed := randomText(random, 0, 6, noise...) + secret + randomText(random, 0, 6, noise...)
		masker := text.NewMasker(secret)

		assert.NotContains(t, masker.Mask(printed), "SECRET")
		assert.NotContains(t, maskPieces(masker, printed), "SECRET")
	})
}
