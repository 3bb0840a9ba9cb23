package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// The escape sequences with which a frame is drawn over the one before.
const (
	moveToTopLeft     = "\x1b[H"
	eraseRestOfLine   = "\x1b[K"
	eraseRestOfScreen = "\x1b[J"
)

// Frame is a writer that gathers one picture of something that changes, such as a model's status.
type Frame struct {
	strings.Builder

	// ForTerminal says that the frame will be drawn on a terminal, so tables in it have colour.
	ForTerminal bool
}

// Draw replaces all that a terminal shows with the frame.
func (f *Frame) Draw(terminal io.Writer) {
	lines := strings.Split(strings.TrimSuffix(f.String(), "\n"), "\n")
	width, height := TerminalSize(terminal)
	if width > 1 && height > 2 {
		lines = cropToScreen(lines, width, height)
	}

	const endOfLine = eraseRestOfLine + "\n"
	_, _ = io.WriteString(terminal, moveToTopLeft+strings.Join(lines, endOfLine)+endOfLine+eraseRestOfScreen)
}

// cropToScreen cuts off what does not fit on a screen, since scrolling would lose the first lines.
// The screen's last row stays free for the cursor.
func cropToScreen(lines []string, width, height int) []string {
	if len(lines) >= height {
		shown := height - 2
		hidden := len(lines) - shown
		lines = append(lines[:shown], fmt.Sprintf("and %d more lines", hidden))
	}

	for i, line := range lines {
		// Colour codes take no room, and must not be cut in two. So a line that is cut loses them.
		visible := text.Uncoloured(line)
		if shortened := Truncate(visible, width); shortened != visible {
			lines[i] = shortened
		}
	}
	return lines
}
