package follow

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// ErrTimedOut is the kind of error for a wait that ended while the work goes on.
const ErrTimedOut = errors.ConstError("timed out")

// Wait shows progress on out until a goal is reached, and returns the status then.
func Wait(ctx context.Context, client croftv1.ModelServiceClient, model string, goal Goal, timeout time.Duration, out io.Writer) (*Status, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m := meter{out: out, live: output.IsTerminal(out), began: time.Now()}
	defer m.clear()

	// However short the time-out, a goal that is already reached counts.
	limit := time.AfterFunc(max(timeout, 30*time.Second), func() { cancel(ErrTimedOut) })
	defer limit.Stop()
	var last *Status
	var progress Progress
	err := Watch(ctx, client, model, func(s *Status) (done bool, err error) {
		if last == nil {
			limit.Reset(timeout - time.Since(m.began))
		}
		last = s
		if progress, err = goal(s); err == nil {
			m.show(progress)
		}
		return progress.Reached(), err
	})
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrTimedOut) {
		lines := append([]string{fmt.Sprintf("timed out after %v, and the work goes on", timeout)}, progress.Reasons(5)...)
		if message := last.message(); message != "" {
			lines = append(lines, "the model: "+message)
		}
		return last, errors.WithType(errors.New(strings.Join(lines, "\n")), ErrTimedOut)
	}
	return last, err
}

func (s *Status) message() string {
	if s == nil {
		return "the controller has not answered"
	}
	return s.Model.GetMessage()
}

// A meter shows progress: on a terminal as a few lines that it draws again, and
// elsewhere as a line now and then.
type meter struct {
	out   io.Writer
	live  bool
	began time.Time

	drawn    int // lines
	lastLine string
	lastAt   time.Time
}

func (m *meter) show(p Progress) {
	const barWidth = 24
	count := fmt.Sprintf("%d of %d %s", p.Done, p.Total, p.Verb)
	if p.Spared > 0 {
		count += fmt.Sprintf(", and %d not waited for", p.Spared)
	}
	if !m.live {
		line := strings.Join(append([]string{count}, p.Reasons(1)[:min(1, len(p.Waiting)+len(p.Others))]...), "; ")
		if line != m.lastLine && (p.Reached() && m.lastLine != "" || !p.Reached() && time.Since(m.lastAt) >= 250*time.Millisecond) {
			m.lastLine, m.lastAt = line, time.Now()
			_, _ = fmt.Fprintln(m.out, output.Plain(line))
		}
		return
	}
	filled := barWidth * p.Done / max(1, p.Total)
	lines := []string{fmt.Sprintf("%s%s %s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), count)}
	for _, reason := range p.Reasons(6) {
		lines = append(lines, "  "+output.Plain(reason))
	}
	m.clear()
	width, _, _ := term.GetSize(int(m.out.(*os.File).Fd()))
	for _, line := range lines {
		// A line that wrapped would throw the count of lines off.
		if runes := []rune(line); width > 1 && len(runes) >= width {
			line = string(runes[:width-2]) + "…"
		}
		_, _ = fmt.Fprintln(m.out, line)
	}
	m.drawn = len(lines)
}

func (m *meter) clear() {
	if m.drawn > 0 {
		_, _ = fmt.Fprintf(m.out, "\x1b[%dA\x1b[J", m.drawn)
		m.drawn = 0
	}
}
