package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

type message struct {
	ID   int64  `json:"messageId"`
	Type string `json:"messageType"`

	// Statistics is nil in a message that has none. Body is the JSON of a list of events, or is empty.
	Statistics *statistics `json:"statistics"`
	Body       string      `json:"body"`
}

const jobMessages = "RunnerScaleSetJobMessages"

// events returns those of a message's events that can be read. One that cannot must not hold up all later messages.
func (m message) events() []event {
	var items []json.RawMessage
	if m.Type != jobMessages || json.Unmarshal([]byte(m.Body), &items) != nil {
		return nil
	}
	var events []event
	for _, item := range items {
		var e event
		if json.Unmarshal(item, &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

// An event tells that a job has become available, or has been assigned, started or completed.
type event struct {
	Type       string        `json:"messageType"`
	RequestID  int64         `json:"runnerRequestId"`
	JobID      string        `json:"jobId"`
	JobName    string        `json:"jobDisplayName"`
	Owner      string        `json:"ownerName"`
	Repository string        `json:"repositoryName"`
	RunID      int64         `json:"workflowRunId"`
	Runner     ci.RunnerName `json:"runnerName"`

	Queued           time.Time `json:"queueTime"`
	AssignedToSet    time.Time `json:"scaleSetAssignTime"`
	AssignedToRunner time.Time `json:"runnerAssignTime"`
}

func (e event) job(forgeURL string) ci.Job {
	job := ci.Job{JobRef: ci.JobRef{ID: cmp.Or(e.JobID, strconv.FormatInt(e.RequestID, 10)), Name: e.JobName}, Runner: e.Runner}
	if page, err := url.Parse(forgeURL); err == nil && e.RunID != 0 {
		page.Path = fmt.Sprintf("/%s/%s/actions/runs/%d", e.Owner, e.Repository, e.RunID)
		job.URL = page.String()
	}

	queued := e.Queued
	if queued.IsZero() {
		queued = e.AssignedToSet
	}
	if !queued.IsZero() {
		job.Waited = max(0, e.AssignedToRunner.Sub(queued))
	}
	return job
}

// handleMessage takes in a message, and returns the jobs that it says have ended. After an error, the same
// message comes again.
func (c *Client) handleMessage(ctx context.Context, body []byte) (finished []ci.Job, _ error) {
	received := time.Now()
	var m message
	if err := rest.Decode(body, &m); err != nil {
		return nil, err
	}
	events := m.events()
	if err := c.acquireAvailableJobs(ctx, events); err != nil {
		return nil, err
	}

	l := &c.listener
	for _, e := range events {
		switch {
		case e.Runner == "":
			// No runner had the job, as when GitHub takes it back to assign it again.
		case e.Type == "JobStarted":
			l.running[e.Runner] = e.job(c.source.Forge.URL)
		case e.Type == "JobCompleted":
			delete(l.running, e.Runner)
			finished = append(finished, e.job(c.source.Forge.URL))
		}
	}
	if m.Statistics != nil {
		l.statistics = *m.Statistics
		l.seen = received
	}
	if l.statistics.Assigned == 0 {
		clear(l.running) // The end of a job may have gone to an earlier session.
	}
	l.lastMessageID = m.ID
	l.unacknowledged = true
	return finished, nil
}

// acquireAvailableJobs asks for the jobs that GitHub offers. Those that this set wins come to be assigned to it.
func (c *Client) acquireAvailableJobs(ctx context.Context, events []event) error {
	var ids []int64
	for _, e := range events {
		if e.Type == "JobAvailable" {
			ids = append(ids, e.RequestID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	current, err := c.currentService(ctx)
	if err != nil {
		return err
	}
	_, _, err = c.callQueue(ctx, func(s *session) rest.Request {
		return rest.Request{Method: http.MethodPost, URL: current.urlOf(s.set.path() + "/acquirejobs"), Body: ids}
	})
	if rest.HasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity) {
		return nil // The jobs are no longer on offer, and to ask again would not change that.
	}
	return errors.Annotate(err, "cannot acquire jobs")
}
