package text_test

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/croftworks/croft/core/text"
)

func TestSecretsStayPutHoweverAStreamIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-C]{4,24}`).Draw(t, "secret")
		rest := "before " + secret + " between " + secret + " after"
		masker := text.NewMasker(secret)
		var shown, carry string
		for rest != "" {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			masked, next := masker.MaskPiece(carry, rest[:n])
			shown, carry, rest = shown+masked, next, rest[n:]
		}
		words := strings.Fields(strings.ReplaceAll(shown, "*", "."))
		if len(words) != 5 || words[0]+words[2]+words[4] != "beforebetweenafter" {
			t.Fatalf("what is no secret changed: %q", shown)
		}
		for _, word := range []string{words[1], words[3]} {
			if len(strings.ReplaceAll(word, ".", "")) > 3 {
				t.Fatalf("more than three bytes show: %q", shown)
			}
		}
	})
}

func TestSecretsThatOverlapAreBothMasked(t *testing.T) {
	if got := text.Mask("<abcdef>", "abcd", "cdef"); got != "<***>" {
		t.Error(got)
	}
}

func TestSecretsStayPutInEachEncoding(t *testing.T) {
	const secret = `it's a/b+c "q" $x&\n~é!`
	for name, c := range map[string]struct{ printed, want string }{
		"as it is":                 {printed: "<" + secret + ">", want: "<***>"},
		"bash -x":                  {printed: `+ T='it'\''s a/b+c "q" $x&\n~é!'`, want: `+ T='***'`},
		"Python's shlex":           {printed: `'it'"'"'s a/b+c "q" $x&\n~é!'`, want: `'***'`},
		"printf %q":                {printed: `T=it\'s\ a/b+c\ \"q\"\ \$x\&\\n~é\! ok`, want: `T=*** ok`},
		"bash in the C locale":     {printed: `$'it\'s a/b+c "q" $x&\\n~\303\251!'`, want: `$'***'`},
		"export -p":                {printed: `T="it's a/b+c \"q\" \$x&\\n~é!"`, want: `T="***"`},
		"JSON in ASCII":            {printed: `"it's a\/b+c \"q\" $x&\\n~\u00e9!"`, want: `"***"`},
		"HTML":                     {printed: `<p>it&#39;s a/b+c &quot;q&quot; $x&amp;\n~é!</p>`, want: `<p>***</p>`},
		"a query":                  {printed: "?t=" + url.QueryEscape(secret) + "&u", want: "?t=***&u"},
		"a path":                   {printed: "/" + url.PathEscape(secret) + "/u", want: "/***/u"},
		"a URL with slashes, %20":  {printed: `/it%27s%20a/b%2bc%20%22q%22%20%24x%26%5cn~%c3%a9%21 ok`, want: `/*** ok`},
		"hexadecimal":              {printed: "<" + hex.EncodeToString([]byte(secret)) + "0a>", want: "<***0a>"},
		"base64":                   {printed: "<" + base64.StdEncoding.EncodeToString([]byte(secret)) + ">", want: "<***>"},
		"another value, untouched": {printed: `it's a/b+c 100% & "more" \u12`, want: `it's a/b+c 100% & "more" \u12`},
	} {
		if got := text.Mask(c.printed, secret); got != c.want {
			t.Errorf("%s: %s became %s, want %s", name, c.printed, got, c.want)
		}
	}
}

// This is "echo $TOKEN | base64", and an HTTP Basic header with a user's name of any length.
func TestSecretsStayPutInsideWrappedBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{12,200}`).Draw(t, "secret")
		before := strings.Repeat("\x00", rapid.IntRange(0, 80).Draw(t, "bytes before"))
		alphabet := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "alphabet")
		width := rapid.SampledFrom([]int{64, 76, 1000}).Draw(t, "width")
		masker := text.NewMasker(secret)
		var whole, byLine, carry string
		for line := range slices.Chunk([]byte(alphabet.EncodeToString([]byte(before+secret+"\n"))), width) {
			var masked string
			masked, carry = masker.MaskPiece(carry, string(line)+"\n")
			byLine += masked
			whole += string(line) + "\n"
		}
		// Zero bytes encode as A. What may be left is the last line break, and four characters before a wrap.
		onlyData := strings.NewReplacer("A", "", "*", "", "=", "", "\n", "")
		if left := onlyData.Replace(masker.Mask(whole)); len(left) > 2 {
			t.Errorf("%q shows of the whole text", left)
		}
		if left := onlyData.Replace(byLine); len(left) > 2+4+1 {
			t.Errorf("%q shows line by line: %q", left, byLine)
		}
	})
}

func TestSecretsStayPutInAnyURL(t *testing.T) {
	for printed, want := range map[string]string{
		`from "git::https://bot:hunter2@host/m.git": failed`: `from "git::https://bot:***@host/m.git": failed`,
		"postgres://u:p@ss@db:5432/x and redis://:abc@cache": "postgres://u:***@db:5432/x and redis://:***@cache",
		"https://key:ab/cd+ef@host/m":                        "https://key:***@host/m",
		"https://ghp_0123456789abcdefghij@github.com/a/b":    "https://***@github.com/a/b",
		"git::ssh://git@host/m?ref=v1&sshkey=LS0tLS1C":       "git::ssh://git@host/m?ref=v1&sshkey=***",
		"http://host:8080/users/a@b.example":                 "",
		"ssh://git@host:22/m.git, mail a@b":                  "",
		"docker://debian:12@sha256:0123":                     "",
		"https://[::1]:17170/a@b":                            "",
	} {
		if got := text.Mask(printed); got != cmp.Or(want, printed) {
			t.Errorf("%s became %s", printed, got)
		}
	}
}

func TestMaskingAnyTextHidesTheSecret(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`\`, `\u`, `\ud83d`, "%", "%4", "&", ";", "&#", "'", "\n", "\xff", "a", "://", ":", "@", "+"})
	rapid.Check(t, func(t *rapid.T) {
		noise := strings.Join(rapid.SliceOf(pieces).Draw(t, "noise"), "")
		secret := "SECRET" + strings.Join(rapid.SliceOf(pieces).Draw(t, "secret"), "")
		if masked, _ := text.NewMasker(secret).MaskPiece("", noise+secret+noise); strings.Contains(masked, "SECRET") {
			t.Fatalf("it shows in %q", masked)
		}
	})
}
