package text

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// With two letters, needles often overlap, and begin alike.
func randomWord(random *rand.Rand, length int) string {
	word := make([]byte, length)
	for i := range word {
		word[i] = "ab"[random.IntN(2)]
	}
	return string(word)
}

func TestTheIndexFindsWhatASearchForEachNeedleFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var words []string
		for range 1 + random.IntN(6) {
			words = append(words, randomWord(random, minSecretBytes+random.IntN(4)))
		}
		index := newNeedleIndex(needlesFor(words...))
		haystack := randomWord(random, random.IntN(40))

		matches := map[string]int{}
		for n, match := range index.matches(haystack) {
			require.Equal(t, n.text, haystack[match.start:match.end])
			matches[n.text]++
		}
		unfinished := map[string][]int{}
		for n, match := range index.unfinishedMatches(haystack) {
			unfinished[n.text] = append(unfinished[n.text], match.end-match.start)
		}

		for _, word := range words {
			require.Equal(t, strings.Count(haystack, word), matches[word], "%s in %s", word, haystack)
			for length := 1; length <= len(word); length++ {
				endsWithBeginning := length < len(word) && strings.HasSuffix(haystack, word[:length])
				require.Equal(t, endsWithBeginning, slices.Contains(unfinished[word], length), "%s in %s", word, haystack)
			}
		}
	}
}

func BenchmarkMaskPiece(b *testing.B) {
	const line = "2026-01-02T03:04:05Z compiling github.com/example/project/internal/package in 0.42s, 17 of 230\n"
	random := rand.NewChaCha8([32]byte{})
	secretOf := func(lines int) string {
		var secret strings.Builder
		for range lines {
			raw := make([]byte, 48)
			_, _ = random.Read(raw)
			secret.WriteString(base64.StdEncoding.EncodeToString(raw) + "\n")
		}
		return secret.String()
	}

	for name, secret := range map[string]string{"65B": secretOf(1), "45KB": secretOf(700)} {
		masker := NewMasker(secret)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				masker.MaskPiece("", line)
			}
		})
	}
}
