package output

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Table is rows of text, in columns as wide as their widest cell.
type Table struct {
	rows   [][]string
	headed bool
}

// NewTable returns a table with a row of headings, or with none.
func NewTable(headings ...string) *Table {
	t := &Table{headed: len(headings) > 0}
	if t.headed {
		t.rows = [][]string{headings}
	}
	return t
}

// Row adds a row. Whatever is in its cells stays text.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Plain(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

// Plain replaces the characters with which text could steer a terminal.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s)
}

// Lines writes text line by line, each of them plain.
func Lines(w io.Writer, text string) {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(Plain(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, _ = io.WriteString(w, out.String())
}

// colours are the terminal's codes for the statuses that deserve one.
var colours = map[string]string{
	"started": "32", "running": "32", "ready": "32", "available": "32", "applied": "32", "succeeded": "32", "ok": "32",
	"pending": "33", "allocating": "33", "scaling": "33", "destroying": "33", "paused": "33", "dying": "33", "off": "33", "applying": "33",
	"rolling": "33", "degraded": "33", "warning": "33", "busy": "36",
	"error": "31", "down": "31", "missing": "31", "suspended": "31", "failed": "31", "lost": "31", "locked": "31",
}

// IsTerminal reports whether w is a terminal that can redraw.
func IsTerminal(w io.Writer) bool {
	if frame, ok := w.(*Frame); ok {
		return frame.Terminal
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Print writes the table, in colour on a terminal.
func (t *Table) Print(w io.Writer) {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	colourful := IsTerminal(w) && os.Getenv("NO_COLOR") == ""
	var out strings.Builder
	for n, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			code := colours[cell]
			if n == 0 && t.headed {
				code = "1"
			}
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
			if colourful && code != "" {
				cell = "\x1b[" + code + "m" + cell + "\x1b[0m"
			}
			line.WriteString(cell + padding)
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, _ = io.WriteString(w, out.String())
}
