// Package text makes messages that are safe and useful to show to a person.
// It is not offered to other programs.
package text

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest ends a message about an unknown word. It names the nearest known
// word if one is close, and otherwise all of them.
func Suggest[S ~string](word string, known []S) string {
	if len(known) == 0 {
		return "there are none"
	}
	const longestWord = 64 // comparing is quadratic
	if len(word) <= longestWord {
		if near, ok := nearest(strings.ToLower(word), known); ok {
			return fmt.Sprintf("did you mean %q?", near)
		}
	}
	return "choose from " + Join(known)
}

func nearest[S ~string](word string, known []S) (S, bool) {
	var best S
	bestDistance := max(2, len(word)/3) + 1
	for _, candidate := range known {
		if d := levenshtein.Distance(word, string(candidate), nil); d < bestDistance && d < len(candidate) {
			best, bestDistance = candidate, d
		}
	}
	// Part of a name is a better clue than a likeness that is more than a slip.
	for _, candidate := range known {
		if bestDistance > 2 && len(word) >= 4 && strings.Contains(string(candidate), word) {
			return candidate, true
		}
	}
	return best, best != ""
}

// Join lists words with commas, and counts those that would not fit a line.
func Join[S ~string](words []S) string {
	const most = 20
	joined := strings.Join(Strings(words[:min(len(words), most)]), ", ")
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", joined, len(words)-most)
	}
	return joined
}

// Count is a number and its noun, as in "1 machine" and "2 machines".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case noun == "try":
		return fmt.Sprintf("%d tries", n)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Strings drops the type of a list of names.
func Strings[S ~string](words []S) []string {
	return As[string](words)
}

// As gives a list of names another type.
func As[To, From ~string](words []From) []To {
	if words == nil {
		return nil
	}
	out := make([]To, len(words))
	for i, word := range words {
		out[i] = To(word)
	}
	return out
}
