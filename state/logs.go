package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
)

// An executor cuts its own logs, so only one that misbehaves gets to maxLog.
const maxLog = 2 * (job.LogHead + job.LogTail)

func logPlace(id job.ID, last int) string {
	return fmt.Sprintf("the log of job %s up to line %d", id, last)
}

// hear adds those of an executor's lines that are new to the log.
func (t *tx) hear(j *jobRow, from int, lines []job.Line) error {
	if from < 0 || from > j.heard {
		return refuse(errors.NotValid, "the log of job %s has %d lines, and cannot go on after line %d", j.ID, j.heard, from)
	}
	lines = lines[min(len(lines), j.heard-from):]
	j.heard += len(lines)
	for i, line := range lines {
		if j.logBytes > maxLog {
			lines = lines[:i]
			break
		}
		if j.logBytes += line.Size(); j.logBytes > maxLog {
			lines[i] = t.line(job.Warning, fmt.Sprintf("the log is over %d MiB, and the rest is cut", maxLog>>20))
		}
	}
	return t.appendLog(j, lines)
}

func (t *tx) line(level job.Level, text string) job.Line {
	return job.Line{Time: t.now, Level: level, Source: job.FromController, Text: text}
}

// remark adds a line of the controller's own. The caller saves the job.
func (t *tx) remark(j *jobRow, level job.Level, text string) error {
	return t.appendLog(j, []job.Line{t.line(level, text)})
}

func (t *tx) appendLog(j *jobRow, lines []job.Line) error {
	if len(lines) == 0 {
		return nil
	}
	j.lines += len(lines)
	return t.exec(`INSERT INTO logs (job, last, sealed) VALUES ($1, $2, $3)`, j.ID, j.lines, t.st.keys.sealJSON(logPlace(j.ID, j.lines), lines))
}

// A Page is a job, and some of the lines that its log had at the same moment.
type Page struct {
	Job   job.Job
	Lines []job.Line

	// More is set if the log goes on after Lines.
	More bool
}

// JobLog returns a job, with the next lines of its log after so many.
func (st *State) JobLog(ctx context.Context, id job.ID, after int) (Page, error) {
	type batch struct {
		last   int
		sealed []byte
	}
	return reads(ctx, st, func(t *tx) (Page, error) {
		j, err := t.job(id)
		if err != nil {
			return Page{}, err
		}
		page := Page{Job: j.Job}
		batches, err := rows(t, func(b *batch) []any { return []any{&b.last, &b.sealed} },
			`SELECT last, sealed FROM logs WHERE job = $1 AND last > $2 ORDER BY last LIMIT 16`, id, after)
		for _, b := range batches {
			var lines []job.Line
			if err := st.keys.unsealJSON(logPlace(id, b.last), b.sealed, &lines); err != nil {
				return page, err
			}
			page.Lines, page.More = append(page.Lines, lines[max(0, len(lines)-(b.last-after)):]...), b.last < j.lines
		}
		return page, err
	})
}
