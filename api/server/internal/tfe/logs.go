package tfe

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/job"
)

// An engine reads a log as one text, by offsets. That text is made anew from the job's lines for each
// request, so any controller can answer, and a byte never changes once it has been sent.

const (
	startOfText = "\x02"
	endOfText   = "\x03"

	// applyPreamble stands for the three lines that the engines drop from the log of an apply.
	applyPreamble = "\n\n\n"

	// maxLogChunk is the most bytes in one answer.
	maxLogChunk = 64 << 10

	// logHold is how long a request waits for more. After an empty answer an engine pauses for up to two seconds.
	logHold = 20 * time.Second
)

// A logWindow is the part of a log's text that a request asks for.
type logWindow struct {
	offset int
	limit  int
}

func parseWindow(r *http.Request) (logWindow, error) {
	query := r.URL.Query()
	offset, offsetErr := strconv.ParseUint(cmp.Or(query.Get("offset"), "0"), 10, 31)
	limit, limitErr := strconv.ParseUint(cmp.Or(query.Get("limit"), strconv.Itoa(maxLogChunk)), 10, 31)
	if offsetErr != nil || limitErr != nil {
		return logWindow{}, apierror.Invalidf("offset and limit are numbers of bytes")
	}
	return logWindow{offset: int(offset), limit: min(int(limit), maxLogChunk)}, nil
}

// cut returns what is in the window of a text that begins at some offset, which is not beyond the window's.
func (w logWindow) cut(text string, start int) string {
	from := min(w.offset-start, len(text))
	return text[from:min(from+w.limit, len(text))]
}

func (a *adapter) servePlanLog(w http.ResponseWriter, r *http.Request, found run) error {
	return a.serveLog(w, r, found.Plan.ID, startOfText)
}

func (a *adapter) serveApplyLog(w http.ResponseWriter, r *http.Request, found run) error {
	if found.Apply != nil {
		return a.serveLog(w, r, found.Apply.ID, startOfText+applyPreamble)
	}

	window, err := parseWindow(r)
	if err != nil {
		return err
	}
	whole := startOfText + applyPreamble
	if statusOfApply(found.Run) == phaseUnreachable {
		whole += whyNotApplied(found.Plan) + endOfText
	}
	writeFile(w, "text/plain", []byte(window.cut(whole, 0)))
	return nil
}

func (a *adapter) serveLog(w http.ResponseWriter, r *http.Request, id job.ID, preamble string) error {
	window, err := parseWindow(r)
	if err != nil {
		return err
	}
	chunk, err := a.awaitLog(r.Context(), id, preamble, window)
	if err != nil {
		return err
	}
	writeFile(w, "text/plain", []byte(chunk))
	return nil
}

// awaitLog returns a chunk of a log as soon as there is one. It returns "" at the log's end, or after logHold.
func (a *adapter) awaitLog(ctx context.Context, id job.ID, preamble string, window logWindow) (string, error) {
	changes := a.State.WatchJob(id)
	defer changes.Kill()
	timeout := time.After(logHold)
	for {
		select {
		case <-changes.Changes():
		case <-timeout:
			return "", nil
		case <-ctx.Done():
			// An engine repeats no failed request for a log, and the next controller may be there for the next.
			return "", nil
		}

		chunk, hasEnded, err := a.readLog(ctx, id, preamble, window)
		if ctx.Err() == nil && (err != nil || chunk != "" || hasEnded) {
			return chunk, err
		}
	}
}

// readLog returns what a log has in a window now, and whether that log is whole.
func (a *adapter) readLog(ctx context.Context, id job.ID, preamble string, window logWindow) (chunk string, hasEnded bool, _ error) {
	cursor := a.cursors.before(id, window.offset)
	for {
		page, err := a.State.JobLog(ctx, id, cursor.lines)
		if err != nil {
			return "", false, err
		}
		rendered := renderLines(page.Job, page.Lines)
		if cursor.offset == 0 {
			rendered = preamble + rendered
		}

		if !page.More && page.Job.Status.Final() {
			ending, err := a.endingOf(ctx, page.Job.ID)
			return window.cut(rendered+ending+endOfText, cursor.offset), true, err
		}
		if cursor.offset+len(rendered) > window.offset {
			return window.cut(rendered, cursor.offset), false, nil
		}

		cursor = logCursor{lines: cursor.lines + len(page.Lines), offset: cursor.offset + len(rendered)}
		a.cursors.remember(id, cursor)
		if !page.More {
			return "", false, nil
		}
	}
}

// endingOf returns what follows the lines of a job that has ended.
func (a *adapter) endingOf(ctx context.Context, id job.ID) (string, error) {
	ended, plan, err := a.State.Job(ctx, id)
	switch {
	case err != nil:
		return "", err
	case ended.Status != job.Succeeded:
		return renderFailure(ended), nil
	case ended.Kind == job.Plan:
		return renderPlan(ended, plan), nil
	}
	outputs, err := a.State.OutputsAfter(ctx, id)
	return renderOutputs(outputs), err
}
