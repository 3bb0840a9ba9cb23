package follow

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// messageDelay is how long a job must keep its message before the message is shown. A message
// says what the job waits for, and most waits are over before anybody would wonder.
const messageDelay = 500 * time.Millisecond

// A JobPrinter shows a job as it runs: its log, what it waits for and, on a terminal, its
// progress. Pass its Visit method to Job, and call Close afterwards.
type JobPrinter struct {
	// Log gets the lines of the job's log, as FormatLine words them. FormatLine returns "" to
	// leave a line out. Both may be nil if the job is followed without its log.
	Log        io.Writer
	FormatLine func(*croftv1.LogLine) string

	// Notes gets the job's messages and its progress.
	Notes io.Writer

	// mu guards the writers and the fields below, since a message is printed from a timer.
	mu sync.Mutex

	// message is the job's latest message, which messageTimer prints after messageDelay.
	message      string
	messageTimer *time.Timer

	// progressShown is set while the terminal's last line has the job's progress, with no newline.
	progressShown bool
}

// Visit shows what is new in an event.
func (p *JobPrinter) Visit(event *croftv1.WatchJobResponse) {
	p.mu.Lock()
	defer p.mu.Unlock()

	p.eraseProgress()
	p.printLog(event.GetLines())
	if event.GetJob().GetMessage() != p.message {
		p.cancelMessage()
		p.scheduleMessage(event.GetJob())
	}
	p.showProgress(event.GetJob())
}

// Close erases the progress from the terminal, and drops a message that has not been shown yet.
func (p *JobPrinter) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()

	p.eraseProgress()
	p.cancelMessage()
}

func (p *JobPrinter) printLog(lines []*croftv1.LogLine) {
	var batch strings.Builder
	for _, line := range lines {
		if formatted := p.FormatLine(line); formatted != "" {
			batch.WriteString(output.Plain(formatted) + "\n")
		}
	}
	if batch.Len() > 0 {
		_, _ = io.WriteString(p.Log, batch.String())
	}
}

func (p *JobPrinter) scheduleMessage(j *croftv1.Job) {
	p.message = j.GetMessage()
	if p.message == "" {
		return
	}
	p.messageTimer = time.AfterFunc(messageDelay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()

		// The message may have changed while this function was waiting for the lock.
		if p.message != j.GetMessage() {
			return
		}
		p.eraseProgress()
		output.Linef(p.Notes, "Job %s is %s: %s", j.GetId(), j.GetStatus(), j.GetMessage())
	})
}

func (p *JobPrinter) cancelMessage() {
	p.message = ""
	if p.messageTimer != nil {
		p.messageTimer.Stop()
	}
}

func (p *JobPrinter) showProgress(j *croftv1.Job) {
	underWay := job.Status(j.GetStatus()) == job.Running && j.GetPercent() > 0
	if !underWay || !output.IsTerminal(p.Notes) {
		return
	}
	_, _ = fmt.Fprintf(p.Notes, "Job %s: %d%%", j.GetId(), j.GetPercent())
	p.progressShown = true
}

func (p *JobPrinter) eraseProgress() {
	const eraseLine = "\r\x1b[K"
	if p.progressShown {
		_, _ = io.WriteString(p.Notes, eraseLine)
		p.progressShown = false
	}
}
