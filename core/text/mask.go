package text

import (
	"strings"
)

// Masking works in three steps, each with a file of its own:
//
//  1. Each secret is turned into needles: the fixed strings to search for (maskneedles.go).
//     An index lets one pass over a text find them all (maskindex.go).
//  2. The text is turned into views, in each of which one family of encodings is undone
//     (maskviews.go). There are too many ways to escape a secret for each to have a needle.
//  3. Where a view has a needle, the bytes of the text that gave that part of the view are marked,
//     and at the end each run of marked bytes is replaced (redaction.go).
//
// The passwords in URLs are found by their place and not by their value (maskurls.go).

// minSecretBytes is the length of the shortest secret that is masked. Masking a shorter value would
// shred the message, and the holes that it left would give the value away.
const minSecretBytes = 4

// A Masker replaces secrets with "***". It finds a secret as it is, line by line, quoted or
// escaped, percent-encoded, and in base64 or hexadecimal.
//
// Every Masker, even the zero value, also hides the password of any URL.
type Masker struct {
	// literal has the needles for the text as it is.
	literal needleIndex

	// unwrapped has the needles in base64 and hexadecimal, for the text without its line breaks.
	unwrapped needleIndex

	// unquoted has the needles for the text without its quotes and escapes.
	unquoted needleIndex

	// percentDecoded has the needles for the text without its percent-encoding.
	percentDecoded needleIndex
}

// Mask hides each of the secrets in s, as a Masker does.
func Mask(s string, secrets ...string) string {
	return NewMasker(secrets...).Mask(s)
}

// NewMasker returns a masker for the secrets. It ignores a secret of fewer than four bytes.
func NewMasker(secrets ...string) Masker {
	var literal, unwrapped, unquoted, percentDecoded []needle
	for _, secret := range secrets {
		if len(secret) < minSecretBytes {
			continue
		}
		literal = append(literal, literalNeedles(secret)...)

		trimmed := trimSecret(secret)
		unwrapped = append(unwrapped, hexNeedles(trimmed)...)
		unwrapped = append(unwrapped, base64Needles(trimmed)...)
		unquoted = append(unquoted, unquotedNeedles(trimmed)...)
		for _, line := range trimmedLines(secret) {
			unquoted = append(unquoted, unquotedNeedles(line)...)
		}
		percentDecoded = append(percentDecoded, percentDecodedNeedle(trimmed))
	}
	return Masker{
		literal:        newNeedleIndex(literal),
		unwrapped:      newNeedleIndex(unwrapped),
		unquoted:       newNeedleIndex(unquoted),
		percentDecoded: newNeedleIndex(percentDecoded),
	}
}

// trimSecret drops the white space around a secret, unless too little would be left. A secret that
// was read from a file often ends in a line break, which a shell drops before it encodes the rest.
func trimSecret(secret string) string {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < minSecretBytes {
		return secret
	}
	return trimmed
}

// Mask returns s with its secrets hidden.
func (m Masker) Mask(s string) string {
	r := m.findSecrets(s)
	r.hideURLSecrets()
	return r.render(0)
}

// Finds reports whether s has one of the masker's own secrets, in any form that Mask would hide.
// The password of a URL does not count.
func (m Masker) Finds(s string) bool {
	return m.findSecrets(s).hidesAnything()
}

// MaskPiece hides the secrets in one piece of a stream, which may have been split inside a secret.
//
// The caller passes "" as the carry of the first piece, and from then on the nextCarry of the call
// before. A carry is the end of the stream so far, from where a secret may have begun. It has been
// shown already, and is only searched again.
//
// No output is held back to see how the stream goes on. So up to three bytes from the start of a
// split secret can show, not counting quotes and backslashes. And a piece that merely ends like the
// start of a secret has that end hidden.
func (m Masker) MaskPiece(carry, piece string) (masked, nextCarry string) {
	joined := carry + piece
	r := m.findSecrets(joined)
	r.hideURLSecrets()
	if !m.hasSecrets() {
		return r.render(len(carry)), ""
	}

	// Each of these searches hides what it finds, and says from where the next piece needs the
	// text.
	carryStart := min(
		r.hideUnfinishedMatches(unchanged(joined), m.literal),
		r.hideUnfinishedEscapedMatches(withoutQuoting, cutQuoting(joined), m.unquoted),
		r.hideUnfinishedEscapedMatches(withoutPercentEncoding, cutPercentEscape(joined), m.percentDecoded),
	)

	// An empty line ends a block of base64. Without that rule, the carry would grow with each
	// empty line, since the unwrapped view does not see them.
	isEmptyLine := strings.Trim(piece, lineBreaks) == ""
	if !isEmptyLine {
		carryStart = min(carryStart, r.hideUnfinishedMatches(withoutLineBreaks(joined), m.unwrapped))
	}
	return r.render(len(carry)), joined[carryStart:]
}

func (m Masker) hasSecrets() bool {
	return !m.literal.isEmpty()
}

// findSecrets returns a redaction of s that hides every whole secret. It skips each search that
// cannot find anything new, since every line of every log passes through here.
func (m Masker) findSecrets(s string) *redaction {
	r := &redaction{text: s}
	if !m.hasSecrets() {
		return r
	}
	r.hideMatches(unchanged(s), m.literal)
	r.hideMatches(withoutLineBreaks(s), m.unwrapped)
	if strings.ContainsAny(s, quotingStarts) {
		r.hideMatches(withoutQuoting(s), m.unquoted)
	}
	if strings.ContainsAny(s, percentEncodingStarts) {
		r.hideMatches(withoutPercentEncoding(s), m.percentDecoded)
	}
	return r
}
