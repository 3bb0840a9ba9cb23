package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

// The statuses of a job that is ready to run, and of one that runs.
const (
	statusPending = "pending"
	statusRunning = "running"
)

type job struct {
	ID            int64    `json:"id"`
	Name          string   `json:"name"`
	PageURL       string   `json:"web_url"`
	Tags          []string `json:"tag_list"`
	Status        string   `json:"status"`
	QueuedSeconds float64  `json:"queued_duration"`
	Runner        runner   `json:"runner"`
}

func (j job) convert() ci.Job {
	return ci.Job{
		JobRef: ci.JobRef{ID: strconv.FormatInt(j.ID, 10), Name: j.Name, URL: j.PageURL},
		Labels: j.Tags,
		Runner: j.Runner.Description,
		Waited: time.Duration(j.QueuedSeconds * float64(time.Second)),
	}
}

// Queue implements forge.Client.
func (c *Client) Queue(ctx context.Context) (ci.Queue, error) {
	if err := c.turns.Wait(ctx); err != nil {
		return ci.Queue{}, errors.Trace(err)
	}
	queue := ci.Queue{Seen: time.Now()}
	query := url.Values{"scope[]": {statusPending, statusRunning}}
	newestFirst, err := listAll(ctx, c, "{project}/jobs", query, func(j job) int64 { return j.ID })
	if err != nil {
		return ci.Queue{}, err
	}
	for _, j := range slices.Backward(newestFirst) {
		switch j.Status {
		case statusPending:
			queue.Waiting = append(queue.Waiting, j.convert())
		case statusRunning:
			queue.Running = append(queue.Running, j.convert())
		}
	}
	return queue, nil
}

// hasEnded is false also for a job that is being cancelled, and still runs its after_script.
func (j job) hasEnded() bool {
	return slices.Contains([]string{"success", "failed", "canceled", "skipped"}, j.Status)
}

// latestJobOf returns the latest job that a runner has taken, or nil if it has taken none.
func (c *Client) latestJobOf(ctx context.Context, id ci.RunnerID) (*job, error) {
	query := url.Values{"order_by": {"id"}, "sort": {"desc"}}
	var jobs []job
	err := c.call(ctx, http.MethodGet, fmt.Sprint("runners/", id, "/jobs?", query.Encode()), nil, &jobs)
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	return &jobs[0], nil
}

// FinishedJob implements forge.Client.
func (c *Client) FinishedJob(ctx context.Context, runner ci.Runner) (*ci.Job, error) {
	// A runner hears of a cancel, and then still has its after_script to run. So only one that has ended is asked about.
	if runner.Stage != ci.Ended {
		return nil, nil
	}
	found, err := c.latestJobOf(ctx, runner.ID)
	if err != nil || found == nil {
		return nil, err
	}
	return new(found.convert()), nil
}
