package output

import (
	"io"
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether what is written to w goes to a terminal that can redraw itself.
func IsTerminal(w io.Writer) bool {
	switch w := w.(type) {
	case *Frame:
		return w.ForTerminal
	case *os.File:
		return term.IsTerminal(int(w.Fd())) && os.Getenv("TERM") != "dumb"
	default:
		return false
	}
}

// TerminalSize returns the size of the terminal that w is, or zeros if the size is unknown.
func TerminalSize(w io.Writer) (width, height int) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, 0
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return width, height
}

// Truncate shortens a line that would reach the last column of a terminal of the given width, and
// so might wrap. A width below 2 counts as unknown, and leaves the line as it is.
func Truncate(line string, width int) string {
	runes := []rune(line)
	if width < 2 || len(runes) < width {
		return line
	}
	return string(runes[:width-2]) + "…"
}
