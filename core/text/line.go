package text

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const maxLine = 600

var terminalEscape = Pattern(`\x1b\[[0-9;?]*[ -/]*[@-~]`)

// Line turns text from outside into one bounded line that cannot steer a
// terminal.
func Line(s string) string {
	words := strings.FieldsFunc(Uncoloured(s), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	line := strings.Join(words, " ")
	if runes := []rune(line); len(runes) > maxLine {
		return string(runes[:maxLine-1]) + "…"
	}
	return line
}

// Uncoloured returns s as valid UTF-8, without a terminal's escape sequences.
func Uncoloured(s string) string {
	s = strings.ToValidUTF8(s, "?")
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return terminalEscape().ReplaceAllString(s, "")
}

// ShellQuote returns s as one word of a POSIX shell.
func ShellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Pattern returns a regular expression that is compiled when it is first needed. An agent
// needs few of them.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
