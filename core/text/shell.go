package text

import "strings"

// ShellQuote returns s as one word of a POSIX shell, in which no character is special.
func ShellQuote(s string) string {
	// Nothing can be escaped between single quotes. So for each quote in s the quoting ends, an
	// escaped quote follows, and the quoting begins again.
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
