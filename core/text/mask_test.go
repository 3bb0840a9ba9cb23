package text_test

import (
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
