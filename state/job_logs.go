package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state/internal/store"
)

// A job's log is stored in encrypted batches. Each is known by the number of its last line.

// maxJobLog is the most bytes that a job's log has. An executor cuts its own logs, so only one that
// misbehaves gets this far.
const maxJobLog = 2 * (job.LogHead + job.LogTail)

func jobLogLabel(id job.ID, lastLine int) string {
	return fmt.Sprintf("the log of job %s up to line %d", id, lastLine)
}

// appendExecutorLines adds those of an executor's lines that are new to a job's log. From is how many
// lines the executor's own log has before them. The caller saves the job.
func (t *tx) appendExecutorLines(j *jobRow, from int, lines []job.Line) error {
	if from < 0 || from > j.linesReceived {
		return refuse(errors.NotValid, "the log of job %s has %d lines, and cannot go on after line %d", j.ID, j.linesReceived, from)
	}
	repeated := min(len(lines), j.linesReceived-from)
	lines = lines[repeated:]
	j.linesReceived += len(lines)

	var toStore []job.Line
	for _, line := range lines {
		if j.logBytes > maxJobLog {
			break
		}
		j.logBytes += line.Size()
		if j.logBytes > maxJobLog {
			line = t.controllerLine(job.Warning, fmt.Sprintf("the log is over %d MiB, and the rest is cut", maxJobLog>>20))
		}
		toStore = append(toStore, line)
	}
	return t.appendJobLog(j, toStore)
}

// logToJob adds a line of the controller's own to a job's log. The caller saves the job.
func (t *tx) logToJob(j *jobRow, level job.Level, message string) error {
	return t.appendJobLog(j, []job.Line{t.controllerLine(level, message)})
}

// logWarning adds a warning to a job's log, unless it is empty, and saves the job.
func (t *tx) logWarning(j *jobRow, warning string) error {
	if warning == "" {
		return nil
	}
	if err := t.logToJob(j, job.Warning, warning); err != nil {
		return err
	}
	return t.saveJob(j)
}

func (t *tx) controllerLine(level job.Level, message string) job.Line {
	return job.Line{Time: t.Now(), Level: level, Source: job.FromController, Text: message}
}

func (t *tx) appendJobLog(j *jobRow, lines []job.Line) error {
	if len(lines) == 0 {
		return nil
	}
	j.linesStored += len(lines)
	sealed, err := t.st.keys.sealJSON(jobLogLabel(j.ID, j.linesStored), lines)
	if err != nil {
		return err
	}
	return t.Exec(`INSERT INTO logs (job, last, sealed) VALUES ($1, $2, $3)`, j.ID, j.linesStored, sealed)
}

// A JobLogPage is a job, with some of the lines that its log had at the same moment.
type JobLogPage struct {
	Job   job.Job
	Lines []job.Line

	// More is set if the log goes on after Lines.
	More bool
}

// JobLog returns a job, with the next lines of its log after the first so many.
func (st *State) JobLog(ctx context.Context, id job.ID, after int) (JobLogPage, error) {
	type sealedBatch struct {
		lastLine int
		sealed   []byte
	}
	targets := func(batch *sealedBatch) []any { return []any{&batch.lastLine, &batch.sealed} }

	return withResult(ctx, st.read, func(t *tx) (JobLogPage, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return JobLogPage{}, err
		}
		batches, err := store.Rows(t, targets,
			`SELECT last, sealed FROM logs WHERE job = $1 AND last > $2 ORDER BY last LIMIT 16`, id, after)
		if err != nil {
			return JobLogPage{}, err
		}

		page := JobLogPage{Job: j.Job}
		for _, batch := range batches {
			var lines []job.Line
			if err := st.keys.unsealJSON(jobLogLabel(id, batch.lastLine), batch.sealed, &lines); err != nil {
				return JobLogPage{}, err
			}

			// The first batch may begin with lines that the reader already has.
			linesBeforeBatch := batch.lastLine - len(lines)
			alreadyRead := max(0, after-linesBeforeBatch)
			page.Lines = append(page.Lines, lines[alreadyRead:]...)
			page.More = batch.lastLine < j.linesStored
		}
		return page, nil
	})
}
