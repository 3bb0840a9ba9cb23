package follow

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// Job calls visit with a job and the new lines of its log, until the request is
// answered in full. It returns the job as it last saw it. Once it has seen the
// job, it outlasts a controller's restart, and misses and repeats no line.
func Job(ctx context.Context, client croftv1.JobServiceClient, request *croftv1.WatchJobRequest, visit func(*croftv1.WatchJobResponse)) (*croftv1.Job, error) {
	var last *croftv1.Job
	err := drain(ctx, client.WatchJob, request, func(event *croftv1.WatchJobResponse) error {
		last = event.GetJob()
		request.After += int32(len(event.GetLines()))
		visit(event)
		return nil
	})
	return last, err
}

// Outcome returns nil for a job that has succeeded.
func Outcome(j *croftv1.Job) error {
	switch job.Status(j.GetStatus()) {
	case job.Succeeded:
		return nil
	case job.Canceled:
		return errors.Errorf("job %s was %s", j.GetId(), j.GetError())
	case job.Lost:
		return errors.Errorf("job %s is lost: %s", j.GetId(), j.GetError())
	default:
		return errors.Errorf("job %s failed: %s", j.GetId(), j.GetError())
	}
}

// messageDelay keeps quiet about a wait that is over before anybody would wonder.
const messageDelay = 500 * time.Millisecond

// A JobPrinter shows a job as it goes: its log, what it waits for and, on a
// terminal, its progress.
type JobPrinter struct {
	Log, Notes io.Writer

	// Format words a line of the log, or returns "" to leave it out.
	Format func(*croftv1.LogLine) string

	mu      sync.Mutex
	message string
	delayed *time.Timer
	drawn   bool
}

// Visit shows what is new.
func (n *JobPrinter) Visit(event *croftv1.WatchJobResponse) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.erase()
	var lines strings.Builder
	for _, line := range event.GetLines() {
		if shown := n.Format(line); shown != "" {
			lines.WriteString(output.Plain(shown) + "\n")
		}
	}
	if lines.Len() > 0 {
		_, _ = io.WriteString(n.Log, lines.String())
	}
	j := event.GetJob()
	if j.GetMessage() != n.message {
		n.announce(j)
	}
	if n.drawn = j.GetPercent() > 0 && job.Status(j.GetStatus()) == job.Running && output.IsTerminal(n.Notes); n.drawn {
		_, _ = fmt.Fprintf(n.Notes, "Job %s: %d%%", j.GetId(), j.GetPercent())
	}
}

func (n *JobPrinter) announce(j *croftv1.Job) {
	if n.message = j.GetMessage(); n.delayed != nil {
		n.delayed.Stop()
	}
	if n.message == "" {
		return
	}
	n.delayed = time.AfterFunc(messageDelay, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.message == j.GetMessage() {
			n.erase()
			_, _ = fmt.Fprintln(n.Notes, output.Plain(fmt.Sprintf("Job %s is %s: %s", j.GetId(), j.GetStatus(), j.GetMessage())))
		}
	})
}

func (n *JobPrinter) erase() {
	if n.drawn {
		_, _ = io.WriteString(n.Notes, "\r\x1b[K")
	}
	n.drawn = false
}

// Close leaves the terminal with no line half drawn, and says no more.
func (n *JobPrinter) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.erase()
	n.announce(nil)
}
