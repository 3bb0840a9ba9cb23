package output

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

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
		for i := range lines {
			lines[i] = ansi.Truncate(lines[i], width-1, "…")
		}
	}
	_, _ = io.WriteString(terminal, ansi.CursorHomePosition+strings.Join(lines, ansi.EraseLineRight+"\n")+ansi.EraseLineRight+"\n"+ansi.EraseScreenBelow)
}
