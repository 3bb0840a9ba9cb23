package output

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// columnGap is the least number of spaces between two columns.
const columnGap = 2

// Table is rows of text, in columns that are as wide as their widest cell. On a terminal that is too
// narrow for that, long cells go on in further lines. Elsewhere each row is one line, for scripts.
type Table struct {
	// rows begins with the headings, if hasHeadings is set.
	rows        [][]string
	hasHeadings bool

	// limitElsewhere is the longest line for a writer that is no terminal.
	limitElsewhere int
}

// NewTable returns a table with the given headings. With none, it has no row of headings.
func NewTable(headings ...string) *Table {
	if len(headings) == 0 {
		return &Table{}
	}
	return &Table{rows: [][]string{headings}, hasHeadings: true}
}

// Row adds a row. Each cell is formatted as by fmt.Sprint, and made Plain.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Plain(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

// WrapElsewhereToo keeps the table's lines to a page's width also where they go to no terminal.
func (t *Table) WrapElsewhereToo() {
	t.limitElsewhere = pageWidth
}

// Print writes the table. On a terminal, headings are bold and statuses have colours.
func (t *Table) Print(w io.Writer) {
	limit := cmp.Or(lineLimit(w), t.limitElsewhere)
	layout := newRowLayout(w, fitColumns(t.columnWidths(), limit))
	var table strings.Builder
	for i, row := range t.rows {
		isHeadings := i == 0 && t.hasHeadings
		table.WriteString(layout.format(row, isHeadings))
	}
	_, _ = io.WriteString(w, table.String())
}

// A rowLayout turns the rows of one table into lines.
type rowLayout struct {
	widths    []int
	useColour bool
}

func newRowLayout(w io.Writer, widths []int) rowLayout {
	return rowLayout{widths: widths, useColour: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// format returns as many lines as the row's tallest cell needs.
func (l rowLayout) format(row []string, isHeadings bool) string {
	var lines strings.Builder
	remaining := slices.Clone(row)
	visible := make([]string, len(row))
	for {
		for column, cell := range remaining {
			visible[column], remaining[column] = cutLine(cell, l.widths[column])
		}
		lines.WriteString(l.formatLine(visible, isHeadings))
		if cmp.Or(remaining...) == "" {
			return lines.String()
		}
	}
}

func (l rowLayout) formatLine(row []string, isHeadings bool) string {
	var line strings.Builder
	for column, cell := range row {
		padding := strings.Repeat(" ", l.widths[column]-utf8.RuneCountInString(cell)+columnGap)
		switch {
		case l.useColour && isHeadings:
			cell = bold.apply(cell)
		case l.useColour:
			cell = statusStyle(cell).apply(cell)
		}
		line.WriteString(cell + padding)
	}
	return strings.TrimRight(line.String(), " ") + "\n"
}

// columnWidths returns the width of each column's widest cell. Rows may differ in length.
func (t *Table) columnWidths() []int {
	var widths []int
	for _, row := range t.rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

// A style is a terminal's code for a colour or a weight.
type style string

const (
	unstyled style = ""
	bold     style = "1"
	red      style = "31"
	green    style = "32"
	yellow   style = "33"
	cyan     style = "36"
)

func (s style) apply(text string) string {
	if s == unstyled {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// statusStyle returns the colour for a cell whose whole text is a well-known status.
func statusStyle(cell string) style {
	switch cell {
	case "started", "running", "ready", "available", "applied", "succeeded", "ok":
		return green
	case "pending", "allocating", "scaling", "destroying", "paused", "dying", "off", "applying",
		"rolling", "degraded", "warning":
		return yellow
	case "busy":
		return cyan
	case "error", "down", "missing", "suspended", "failed", "lost", "locked":
		return red
	default:
		return unstyled
	}
}
