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

	// alwaysFits is set by AlwaysFit.
	alwaysFits bool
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

// AlwaysFit keeps the table's lines to a page's width also where they go to no terminal, and cuts
// long words to do so. It is for a table that is read, and from which nothing is copied.
func (t *Table) AlwaysFit() {
	t.alwaysFits = true
}

// Print writes the table. On a terminal, headings are bold and statuses have colours.
func (t *Table) Print(w io.Writer) {
	layout := t.layoutFor(w)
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
	cut       cutter
	useColour bool
}

func (t *Table) layoutFor(w io.Writer) rowLayout {
	if !t.alwaysFits {
		return newRowLayout(w, fitColumns(t.columns(), lineLimit(w)))
	}
	columns := t.columns()
	for i := range columns {
		columns[i].least = narrowestColumn
	}
	layout := newRowLayout(w, fitColumns(columns, cmp.Or(lineLimit(w), pageWidth)))
	layout.cut = cutAnywhere
	return layout
}

func newRowLayout(w io.Writer, widths []int) rowLayout {
	return rowLayout{widths: widths, cut: cutBetweenWords, useColour: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// format returns as many lines as the row's tallest cell needs.
func (l rowLayout) format(row []string, isHeadings bool) string {
	var lines strings.Builder
	remaining := slices.Clone(row)
	visible := make([]string, len(row))
	for {
		for column, cell := range remaining {
			visible[column], remaining[column] = l.cut(cell, l.widths[column])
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
		padding := strings.Repeat(" ", max(l.widths[column]-utf8.RuneCountInString(cell), 0)+columnGap)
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

// columns measures the table's cells. Rows may differ in length.
func (t *Table) columns() []column {
	var columns []column
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(columns) {
				columns = append(columns, column{})
			}
			columns[i].hold(cell)
		}
	}
	return columns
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
