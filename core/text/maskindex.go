package text

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// A needleIndex finds which of many needles begin at a place in a text, in a time that hardly depends
// on their number. A secret of many lines, such as a bundle of certificates, has thousands.
type needleIndex struct {
	// sorted has the needles in the order of their texts, so those with the same beginning are together.
	sorted []needle

	// longest is the length of the longest needle.
	longest int

	// taken has a mark in the slot of each needle's first bytes. Few slots have one, so it rules out
	// nearly every place in a text with one look.
	taken []bool

	// slotShift cuts a hash down to the number of a slot.
	slotShift int
}

// slotsPerNeedle is about how many places of a text are ruled out for each that is looked at in vain.
const slotsPerNeedle = 64

// newNeedleIndex takes over the needles, each of which has at least minSecretBytes.
func newNeedleIndex(needles []needle) needleIndex {
	// Most forms of a secret that has only letters and digits are equal.
	slices.SortFunc(needles, func(a, b needle) int { return strings.Compare(a.text, b.text) })
	needles = slices.Compact(needles)

	slotBits := bits.Len(uint(slotsPerNeedle * len(needles)))
	index := needleIndex{sorted: needles, taken: make([]bool, 1<<slotBits), slotShift: 32 - slotBits}
	for _, n := range needles {
		index.taken[index.slotOf(n.text)] = true
		index.longest = max(index.longest, len(n.text))
	}
	return index
}

func (x *needleIndex) isEmpty() bool {
	return len(x.sorted) == 0
}

// slotOf hashes the first minSecretBytes of s, by Knuth's multiplicative method.
func (x *needleIndex) slotOf(s string) uint32 {
	const goldenRatio = 2654435761
	firstBytes := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
	return firstBytes * goldenRatio >> x.slotShift
}

// rulesOut reports whether it is certain that no needle begins as s does.
func (x *needleIndex) rulesOut(s string) bool {
	return len(s) >= minSecretBytes && !x.taken[x.slotOf(s)]
}

// beginningWith returns the needles that have a prefix.
func (x *needleIndex) beginningWith(prefix string) []needle {
	first, _ := slices.BinarySearchFunc(x.sorted, prefix, func(n needle, prefix string) int {
		return strings.Compare(n.text, prefix)
	})
	end := first
	for end < len(x.sorted) && strings.HasPrefix(x.sorted[end].text, prefix) {
		end++
	}
	return x.sorted[first:end]
}

// matches yields each needle that a text has, with its place. The matches of one needle do not overlap.
func (x *needleIndex) matches(text string) iter.Seq2[*needle, span] {
	return func(yield func(*needle, span) bool) {
		lastEnds := map[*needle]int{}
		for start := 0; start+minSecretBytes <= len(text); start++ {
			rest := text[start:]
			if x.rulesOut(rest) {
				continue
			}

			candidates := x.beginningWith(rest[:minSecretBytes])
			for i := range candidates {
				n := &candidates[i]
				if start < lastEnds[n] || !strings.HasPrefix(rest, n.text) {
					continue
				}
				lastEnds[n] = start + len(n.text)
				if !yield(n, span{start: start, end: lastEnds[n]}) {
					return
				}
			}
		}
	}
}

// unfinishedMatches yields each needle with whose beginning, short of all of it, a text ends. The
// places come with them, the longest first.
func (x *needleIndex) unfinishedMatches(text string) iter.Seq2[needle, span] {
	return func(yield func(needle, span) bool) {
		for start := max(0, len(text)-x.longest+1); start < len(text); start++ {
			rest := text[start:]
			if x.rulesOut(rest) {
				continue
			}

			for _, n := range x.beginningWith(rest) {
				if len(n.text) > len(rest) && !yield(n, span{start: start, end: len(text)}) {
					return
				}
			}
		}
	}
}
