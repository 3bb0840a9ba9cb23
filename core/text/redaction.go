package text

import "strings"

// hiddenText takes the place of each run of hidden bytes, however long the run is.
const hiddenText = "***"

// A span is the bytes of a text from start up to, but not including, end.
type span struct {
	start, end int
}

// A redaction is a text with marks on the bytes that are to be hidden. All searches run on the
// unchanged text and only add marks, so secrets that overlap are each found whole.
type redaction struct {
	text string

	// hidden has a mark for each byte of the text. It is nil while no byte is hidden.
	hidden []bool
}

func (r *redaction) hidesAnything() bool {
	return r.hidden != nil
}

func (r *redaction) hide(part span) {
	if r.hidden == nil {
		r.hidden = make([]bool, len(r.text))
	}
	for i := part.start; i < part.end; i++ {
		r.hidden[i] = true
	}
}

// hideMatches hides each place at which a view of the text has one of the needles.
func (r *redaction) hideMatches(v view, needles needleIndex) {
	for n, match := range needles.matches(v.text) {
		r.hide(v.origin(n.withLeakingNeighbours(v.text, match)))
	}
}

// withLeakingNeighbours widens a match of the needle in a text by the character on each side that
// has some bits of the secret.
func (n needle) withLeakingNeighbours(text string, match span) span {
	if n.leaksBefore && match.start > 0 && isBase64(text[match.start-1]) {
		match.start--
	}
	if n.leaksAfter && match.end < len(text) && isBase64(text[match.end]) {
		match.end++
	}
	return match
}

// hideUnfinishedMatches handles a view that ends with the beginning of a needle, which the next
// piece of a stream may complete. It hides such a beginning if that is long enough.
//
// The result is the offset in the text at which the earliest such beginning starts, hidden or not.
// It is the length of the text if there is none.
func (r *redaction) hideUnfinishedMatches(v view, needles needleIndex) int {
	earliest := len(r.text)
	for n, match := range needles.unfinishedMatches(v.text) {
		beginning := v.origin(match)
		earliest = min(earliest, beginning.start)
		if match.end-match.start >= n.minHiddenPrefix {
			r.hide(beginning)
			break // All later ones lie inside this one.
		}
	}
	return earliest
}

// hideUnfinishedEscapedMatches is hideUnfinishedMatches for a family of escapes, which the function
// decode undoes. A piece can end in the middle of an escape. The argument cutEscape is that part of
// an escape, or "". It cannot be decoded yet, so it is always carried to the next piece.
func (r *redaction) hideUnfinishedEscapedMatches(decode func(string) view, cutEscape string, needles needleIndex) int {
	cutStart := len(r.text) - len(cutEscape)
	decoded := decode(r.text[:cutStart])
	earliest := r.hideUnfinishedMatches(decoded, needles)
	if earliest >= cutStart {
		return cutStart // No secret has begun before the cut escape, but that escape may begin one.
	}

	// If the unfinished match is hidden, so is the cut escape, which is likely to be its next byte.
	lastByte := decoded.origin(span{start: len(decoded.text) - 1, end: len(decoded.text)})
	if r.hidesAnything() && r.hidden[lastByte.start] {
		r.hide(span{start: lastByte.start, end: len(r.text)})
	}
	return earliest
}

// render returns the text from an offset on, with each run of hidden bytes replaced.
func (r *redaction) render(offset int) string {
	if !r.hidesAnything() {
		return r.text[offset:]
	}

	var rendered strings.Builder
	inHiddenRun := false
	for i := offset; i < len(r.text); i++ {
		switch {
		case !r.hidden[i]:
			rendered.WriteByte(r.text[i])
		case !inHiddenRun:
			rendered.WriteString(hiddenText)
		}
		inHiddenRun = r.hidden[i]
	}
	return rendered.String()
}
