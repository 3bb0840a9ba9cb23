package output

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// noLimit is the limit of lines that may have any length.
	noLimit = 0

	// pageWidth is the length of a line that most pagers and editors show whole.
	pageWidth = 120

	// readableWidth is the width in which a sentence still reads well.
	readableWidth = 24

	// narrowestColumn is the width below which no column is squeezed, even if the table then is too wide.
	narrowestColumn = 8

	// longestAlignedWord is the longest word that a column makes room for, which is enough for an id or
	// an address. A longer one pushes the rest of its own line aside.
	longestAlignedWord = 40
)

// lineLimit returns the longest line that w shows whole. Only a terminal has a limit.
func lineLimit(w io.Writer) int {
	width, _ := TerminalSize(w)
	return width
}

// lineWidth returns the length of a line whose cells fill their columns.
func lineWidth(widths []int) int {
	total := -columnGap
	for _, width := range widths {
		total += width + columnGap
	}
	return total
}

// A column has the widths between which it can be fitted.
type column struct {
	// natural is the width of the widest cell, and least the width that the column's words need.
	natural int
	least   int
}

// hold widens a column for a cell.
func (c *column) hold(cell string) {
	c.natural = max(c.natural, utf8.RuneCountInString(cell))
	c.least = max(c.least, narrowestColumn)
	for word := range strings.FieldsSeq(cell) {
		c.least = max(c.least, min(utf8.RuneCountInString(word), longestAlignedWord))
	}
}

// fitColumns narrows the widest columns until a line is within a limit, or until none can be narrower.
func fitColumns(columns []column, limit int) []int {
	widths := make([]int, len(columns))
	for i, c := range columns {
		widths[i] = c.natural
	}
	for limit != noLimit && lineWidth(widths) > limit {
		widest, found := widestWithRoom(columns, widths)
		if !found {
			break
		}
		widths[widest]--
	}
	return widths
}

// widestWithRoom returns the index of the widest column that can still be narrowed.
func widestWithRoom(columns []column, widths []int) (index int, found bool) {
	for i, c := range columns {
		hasRoom := widths[i] > c.least
		if hasRoom && (!found || widths[i] > widths[index]) {
			index = i
			found = true
		}
	}
	return index, found
}

// A cutter returns the first line of a cell that has to fit in a width, and the rest.
type cutter func(cell string, width int) (line, rest string)

// cutBetweenWords cuts at the last space that it can. A word that is longer than the width stays
// whole, since a user may have to copy it.
func cutBetweenWords(cell string, width int) (line, rest string) {
	if utf8.RuneCountInString(cell) <= width {
		return cell, ""
	}
	letters := []rune(cell)
	for end := width; end > 0; end-- {
		if letters[end] == ' ' {
			return string(letters[:end]), string(letters[end+1:])
		}
	}
	end := slices.Index(letters[width:], ' ')
	if end < 0 {
		return cell, ""
	}
	return string(letters[:width+end]), string(letters[width+end+1:])
}

// cutAnywhere also cuts within a word, if that is longer than the width.
func cutAnywhere(cell string, width int) (line, rest string) {
	line, rest = cutBetweenWords(cell, width)
	if utf8.RuneCountInString(line) <= width {
		return line, rest
	}
	letters := []rune(cell)
	return string(letters[:width]), string(letters[width:])
}
