package output

import (
	"io"
	"slices"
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

// fitColumns narrows the widest columns until a line is within a limit. Short cells, such as ids
// and statuses, thus stay whole.
func fitColumns(widths []int, limit int) []int {
	if limit == noLimit || len(widths) == 0 {
		return widths
	}
	fitted := make([]int, len(widths))
	for column, width := range widths {
		fitted[column] = min(width, max(limit, narrowestColumn))
	}
	for lineWidth(fitted) > limit && slices.Max(fitted) > narrowestColumn {
		widest := slices.Index(fitted, slices.Max(fitted))
		fitted[widest]--
	}
	return fitted
}

// cutLine returns as much of a cell as fits in a width, and the rest. It cuts at the last space that
// it can, and within a word only if that is longer than the width.
func cutLine(cell string, width int) (line, rest string) {
	if utf8.RuneCountInString(cell) <= width {
		return cell, ""
	}
	letters := []rune(cell)
	for end := width; end > 0; end-- {
		if letters[end] == ' ' {
			return string(letters[:end]), string(letters[end+1:])
		}
	}
	return string(letters[:width]), string(letters[width:])
}
