package text

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

const (
	// maxComparedBytes is the longest word for which Suggest looks for a near one. The time to
	// compare two words grows with the product of their lengths.
	maxComparedBytes = 64

	// typoEdits is how many edits a mere slip of the fingers makes. Swapping two letters is two.
	typoEdits = 2

	// minFragmentBytes is the shortest word that is taken for a part of a longer name.
	minFragmentBytes = 4
)

// CanonicalKey returns a key that a user typed in the spelling that Croft uses: in lower case,
// and with hyphens for underscores.
func CanonicalKey(typed string) string {
	return strings.ReplaceAll(strings.ToLower(typed), "_", "-")
}

// Suggest returns the advice that ends a message about an unknown word. The advice names the known
// word that was probably meant if there is one, and otherwise lists the known words.
func Suggest[S ~string](word string, known []S) string {
	if len(known) == 0 {
		return "there are none"
	}
	if len(word) <= maxComparedBytes {
		if meant := guessMeant(strings.ToLower(word), known); meant != "" {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	return "choose from " + JoinAll(known)
}

// guessMeant returns the known word that a user probably meant, or "" if none is near. In order,
// it prefers a word that differs by a typo, a word of which the user typed a part, and a word that
// differs in up to a third of its letters.
func guessMeant[S ~string](word string, known []S) S {
	if meant := nearest(word, known, typoEdits); meant != "" {
		return meant
	}
	if len(word) >= minFragmentBytes {
		for _, candidate := range known {
			if strings.Contains(string(candidate), word) {
				return candidate
			}
		}
	}
	return nearest(word, known, len(word)/3)
}

// nearest returns the first of the known words that the fewest edits turn word into. It returns ""
// if every one needs more than maxEdits.
func nearest[S ~string](word string, known []S, maxEdits int) S {
	var best S
	for _, candidate := range known {
		edits := levenshtein.Distance(word, string(candidate), nil)

		// With as many edits as it has letters, a short candidate is near to any short word.
		if edits <= maxEdits && edits < len(candidate) {
			best = candidate
			maxEdits = edits - 1
		}
	}
	return best
}
