package output

import (
	"bufio"
	"io"
	"strings"

	"github.com/juju/errors"
)

// A LongTable prints as a Table does, but need not fit in memory. No row can be printed before the
// widest cells are known, so the rows wait in a spool. It must be closed.
type LongTable struct {
	columns []column

	// rows has a line for the headings, and one for each row. Tabs, which no Plain text has, divide the cells.
	rows spool
}

// NewLongTable returns a table with the given headings.
func NewLongTable(headings []string) *LongTable {
	t := &LongTable{columns: make([]column, len(headings))}
	t.Row(headings)
	return t
}

// Row adds a row, which must have a cell for each heading. Each cell is made Plain.
func (t *LongTable) Row(cells []string) {
	plain := make([]string, len(cells))
	for i, cell := range cells {
		plain[i] = Plain(cell)
		t.columns[i].hold(plain[i])
	}
	t.rows.add(strings.Join(plain, "\t") + "\n")
}

// Fits reports whether w has room for the columns with the given indexes, if only the last wraps.
func (t *LongTable) Fits(w io.Writer, columns []int) bool {
	widths := fitColumns(pick(t.columns, columns), noLimit)
	last := len(widths) - 1
	widths[last] = min(widths[last], readableWidth)

	limit := lineLimit(w)
	return limit == noLimit || lineWidth(widths) <= limit
}

// Print writes the columns with the given indexes. It can be called once.
func (t *LongTable) Print(w io.Writer, columns []int) error {
	layout := newRowLayout(w, fitColumns(pick(t.columns, columns), lineLimit(w)))
	rows := bufio.NewReader(t.rows.reader())
	buffered := bufio.NewWriter(w)
	for isHeadings := true; ; isHeadings = false {
		line, err := rows.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return errors.Trace(buffered.Flush())
		}
		if err != nil {
			return errors.Trace(err)
		}
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if _, err := buffered.WriteString(layout.format(pick(cells, columns), isHeadings)); err != nil {
			return errors.Trace(err)
		}
	}
}

// Close frees the table's temporary file, if it has one.
func (t *LongTable) Close() {
	t.rows.close()
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}
