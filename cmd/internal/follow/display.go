package follow

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/croftworks/croft/cmd/internal/output"
)

// A progressDisplay shows a user how a wait is going.
type progressDisplay interface {
	show(Progress)

	// clear takes away what should not stay on the screen when the wait is over.
	clear()
}

func newProgressDisplay(out io.Writer) progressDisplay {
	if output.IsTerminal(out) {
		return &progressBar{terminal: out}
	}
	return &progressLog{out: out}
}

// progressBar is the display for a terminal: a bar and a few reasons, which are redrawn in place.
type progressBar struct {
	terminal   io.Writer
	linesDrawn int
}

func (b *progressBar) show(progress Progress) {
	const barWidth, maxReasons = 24, 6

	filled := barWidth * progress.Done / max(1, progress.Total)
	bar := strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
	lines := []string{bar + " " + progress.summary()}
	for _, reason := range progress.Reasons(maxReasons) {
		lines = append(lines, "  "+output.Plain(reason))
	}

	b.clear()
	width, _ := output.TerminalSize(b.terminal)
	for _, line := range lines {
		// A line that wrapped would take two rows, and clear would then erase too few.
		_, _ = fmt.Fprintln(b.terminal, output.Truncate(line, width))
	}
	b.linesDrawn = len(lines)
}

func (b *progressBar) clear() {
	const moveUpAndEraseBelow = "\x1b[%dA\x1b[J"
	if b.linesDrawn > 0 {
		_, _ = fmt.Fprintf(b.terminal, moveUpAndEraseBelow, b.linesDrawn)
		b.linesDrawn = 0
	}
}

// progressLogInterval is the least time between two lines of a progressLog, but for its last.
const progressLogInterval = 250 * time.Millisecond

// progressLog is the display for a file or a pipe: a new line whenever the progress has changed.
type progressLog struct {
	out io.Writer

	lastLine    string
	lastPrinted time.Time
}

func (l *progressLog) show(progress Progress) {
	line := progress.summary()
	if !progress.Reached() {
		line += "; " + progress.Reasons(1)[0]
	}

	repeated := line == l.lastLine
	nothingWasWaitedFor := progress.Reached() && l.lastLine == ""
	tooSoon := !progress.Reached() && time.Since(l.lastPrinted) < progressLogInterval
	if repeated || nothingWasWaitedFor || tooSoon {
		return
	}

	output.Linef(l.out, "%s", line)
	l.lastLine = line
	l.lastPrinted = time.Now()
}

func (*progressLog) clear() {}
