package output

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/croftworks/croft/core/text"
)

// What a terminal is told.
const home, endLine, eraseRest = "\x1b[H", "\x1b[K\n", "\x1b[J"

// Frame is one picture of something that changes.
type Frame struct {
	strings.Builder

	// Terminal has tables drawn on it in colour.
	Terminal bool
}

// Draw puts the frame over all that a terminal shows. What does not fit is cut off, since
// scrolling would lose its head.
func (f *Frame) Draw(terminal io.Writer) {
	lines := strings.Split(strings.TrimSuffix(f.String(), "\n"), "\n")
	if width, height, err := term.GetSize(int(terminal.(*os.File).Fd())); err == nil && width > 1 && height > 2 {
		if len(lines) >= height {
			lines = append(lines[:height-2], fmt.Sprintf("and %d more lines", len(lines)-height+2))
		}
		for i, line := range lines {
			if runes := []rune(text.Uncoloured(line)); len(runes) >= width {
				lines[i] = string(runes[:width-2]) + "…"
			}
		}
	}
	_, _ = io.WriteString(terminal, home+strings.Join(lines, endLine)+endLine+eraseRest)
}
