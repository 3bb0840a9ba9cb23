package text

import (
	"strings"
	"unicode"
)

// maxLineRunes is the length to which Line cuts a text, with the ellipsis that marks the cut.
const maxLineRunes = 600

// terminalEscape matches the control sequences with which programs colour a terminal's text or
// move its cursor.
var terminalEscape = Pattern(`\x1b\[[0-9;?]*[ -/]*[@-~]`)

// Line turns text from outside into one line of bounded length that cannot steer a terminal. Each
// run of spaces and unprintable characters becomes one space, and none is left at either end.
func Line(s string) string {
	separatesWords := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	words := strings.FieldsFunc(Uncoloured(s), separatesWords)
	line := strings.Join(words, " ")

	runes := []rune(line)
	if len(runes) > maxLineRunes {
		return string(runes[:maxLineRunes-1]) + "…"
	}
	return line
}

// IsLine reports whether s is already as Line would make it, and so is safe to show as it is.
func IsLine(s string) bool {
	return Line(s) == s
}

// Uncoloured returns s as valid UTF-8, without a terminal's control sequences.
func Uncoloured(s string) string {
	s = strings.ToValidUTF8(s, "?")
	if !strings.Contains(s, "\x1b") {
		return s // Most text has no control sequence, and the pattern is slow.
	}
	return terminalEscape().ReplaceAllString(s, "")
}
