package text

import (
	"fmt"
	"slices"
	"strings"
)

// maxJoinedWords is the most words that Join spells out.
const maxJoinedWords = 20

// Join lists words with commas. Of a long list it gives the first words, and counts the rest.
func Join[S ~string](words []S) string {
	if len(words) <= maxJoinedWords {
		return JoinAll(words)
	}
	return fmt.Sprintf("%s and %d more", Join(words[:maxJoinedWords]), len(words)-maxJoinedWords)
}

// JoinAll lists words with commas, however many there are. It is for a list from which a user must choose.
func JoinAll[S ~string](words []S) string {
	return strings.Join(Strings(words), ", ")
}

// Count returns a number with its noun, as in "1 machine" and "2 machines". The only irregular
// plural that it knows is that of "try".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case noun == "try":
		return fmt.Sprintf("%d tries", n)
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}

// Strings converts a list of any string type to plain strings.
func Strings[S ~string](words []S) []string {
	return As[string](words)
}

// As converts a list from one string type to another. A nil list stays nil.
func As[To, From ~string](words []From) []To {
	if words == nil {
		return nil
	}
	converted := make([]To, len(words))
	for i, word := range words {
		converted[i] = To(word)
	}
	return converted
}

// Clauses joins the parts of a message with semicolons, and leaves out those that are empty.
func Clauses(parts ...string) string {
	nonEmpty := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	return strings.Join(nonEmpty, "; ")
}
