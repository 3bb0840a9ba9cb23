package output

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Plain replaces each character that is not printable, newlines included, with a space. Text from
// machines and clouds passes through Plain, so that it cannot send commands to a user's terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

// Linef formats one line, makes it Plain, and writes it with a newline.
func Linef(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, Plain(fmt.Sprintf(format, args...)))
}

// BlankLine writes an empty line.
func BlankLine(w io.Writer) {
	_, _ = fmt.Fprintln(w)
}

// Lines writes text that may have several lines. Each line is made Plain, and ends in a newline.
func Lines(w io.Writer, text string) {
	var plain strings.Builder
	for line := range strings.Lines(text) {
		plain.WriteString(Plain(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, _ = io.WriteString(w, plain.String())
}
