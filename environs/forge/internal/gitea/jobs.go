package gitea

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

// The statuses of a job. Gitea also has "waiting", for one that still needs another, and that is no demand.
const (
	statusQueued    = "queued"
	statusRunning   = "in_progress"
	statusCompleted = "completed"
)

type job struct {
	ID         int64         `json:"id"`
	Name       string        `json:"name"`
	APIURL     string        `json:"url"`
	PageURL    string        `json:"html_url"`
	Labels     []string      `json:"labels"`
	Status     string        `json:"status"`
	RunnerID   ci.RunnerID   `json:"runner_id"`
	RunnerName ci.RunnerName `json:"runner_name"`
	Created    time.Time     `json:"created_at"`
	Started    time.Time     `json:"started_at"`
}

type jobList struct {
	Jobs []job `json:"jobs"`

	// Total is nil in an answer that is not a list of jobs.
	Total *int `json:"total_count"`
}

var repositoryInAPIURL = text.Pattern(`/api/v1/repos(/[^/]+/[^/]+)/actions/`)

// convert returns the job as Croft has it. Its repository is named below the base that Croft calls, since Gitea's
// own idea of its address may be another.
func (j job) convert(base string) ci.Job {
	converted := ci.Job{
		JobRef: ci.JobRef{ID: strconv.FormatInt(j.ID, 10), Name: j.Name, URL: j.PageURL},
		Labels: j.Labels,
		Runner: j.RunnerName,
		Waited: max(0, j.Started.Sub(j.Created)),
	}
	if parts := repositoryInAPIURL().FindStringSubmatch(j.APIURL); parts != nil {
		converted.Repository = base + parts[1]
	}
	return converted
}

func (c *Client) fetchJobs(ctx context.Context, query url.Values) (jobList, error) {
	var list jobList
	if err := c.call(ctx, http.MethodGet, "jobs", query, &list); err != nil {
		return jobList{}, err
	}
	if list.Total == nil {
		return jobList{}, rest.ErrNoForge
	}
	return list, nil
}

// pagesPerTurn is how many pages of a long list are fetched without a pause.
const pagesPerTurn = 4

// listJobs returns all the jobs that have one of some statuses, oldest first. If the list has changed between
// two pages, it may lack some, and is not whole.
func (c *Client) listJobs(ctx context.Context, statuses ...string) (_ []job, isWhole bool, _ error) {
	fetched := 0
	var totals []int
	jobs, err := rest.AllPages(func(j job) int64 { return j.ID }, func(page string) ([]job, bool, error) {
		if len(totals) > 0 && len(totals)%pagesPerTurn == 0 {
			if err := c.turns.Wait(ctx); err != nil {
				return nil, false, errors.Trace(err)
			}
		}
		list, err := c.fetchJobs(ctx, url.Values{"status": statuses, "page": {page}, "limit": {strconv.Itoa(pageSize)}})
		if err != nil {
			return nil, false, err
		}
		fetched += len(list.Jobs)
		totals = append(totals, *list.Total)
		return list.Jobs, fetched < *list.Total, nil
	})
	return jobs, len(slices.Compact(totals)) == 1, err
}

// Queue implements forge.Client.
func (c *Client) Queue(ctx context.Context) (ci.Queue, error) {
	if err := c.turns.Wait(ctx); err != nil {
		return ci.Queue{}, errors.Trace(err)
	}
	at, err := c.location.Get(ctx, c.locate)
	if err != nil {
		return ci.Queue{}, err
	}
	queue := ci.Queue{Seen: time.Now()}
	jobs, _, err := c.listJobs(ctx, statusQueued, statusRunning)
	if err != nil {
		return ci.Queue{}, err
	}

	queuedSince := map[int64]time.Time{}
	for _, j := range jobs {
		converted := j.convert(at.base)
		since, wasQueued := c.queuedSince[j.ID]
		if !wasQueued && c.queuedSince != nil {
			since = queue.Seen
		}
		switch j.Status {
		case statusQueued:
			queuedSince[j.ID] = since
			queue.Waiting = append(queue.Waiting, converted)
		case statusRunning:
			// Gitea's own times include the wait for the jobs that this one needs, so they are only the second choice.
			if !since.IsZero() {
				converted.Waited = queue.Seen.Sub(since)
			}
			queue.Running = append(queue.Running, converted)
		}
	}
	c.queuedSince = queuedSince
	return queue, nil
}

// FinishedJob implements forge.Client. Gitea cannot list jobs by their runner, and an organisation's token
// cannot read a single job. So this searches the list of those that are completed.
func (c *Client) FinishedJob(ctx context.Context, runner ci.Runner) (*ci.Job, error) {
	counted, err := c.completedJobs(ctx, 1, 1)
	if err != nil {
		return nil, err
	}
	lastPage := (*counted.Total + pageSize - 1) / pageSize

	var found *job
	if runner.JobID == "" {
		found, err = c.findCompletedByRunner(ctx, runner.ID, lastPage)
	} else {
		id, _ := strconv.ParseInt(runner.JobID, 10, 64) // It was made from such a number.
		found, err = c.findCompletedByID(ctx, id, lastPage)
	}
	if err != nil || found == nil {
		return nil, err
	}
	return new(found.convert("")), nil
}

func (c *Client) completedJobs(ctx context.Context, page, size int) (jobList, error) {
	return c.fetchJobs(ctx, url.Values{"status": {statusCompleted}, "page": {strconv.Itoa(page)}, "limit": {strconv.Itoa(size)}})
}

// findCompletedByRunner looks only among the newest jobs.
func (c *Client) findCompletedByRunner(ctx context.Context, id ci.RunnerID, lastPage int) (*job, error) {
	const pagesSearched = 2
	for page := lastPage; page > max(0, lastPage-pagesSearched); page-- {
		list, err := c.completedJobs(ctx, page, pageSize)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(list.Jobs, func(j job) bool { return j.RunnerID == id }); i >= 0 {
			return &list.Jobs[i], nil
		}
	}
	return nil, nil
}

// findCompletedByID bisects the pages, which are in the order of the ids. It begins with the last, where the job mostly is.
func (c *Client) findCompletedByID(ctx context.Context, id int64, lastPage int) (*job, error) {
	low, high := 1, lastPage
	for page := lastPage; low <= high; page = (low + high) / 2 {
		list, err := c.completedJobs(ctx, page, pageSize)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(list.Jobs, func(j job) bool { return j.ID == id }); i >= 0 {
			return &list.Jobs[i], nil
		}
		if len(list.Jobs) == 0 || id < list.Jobs[0].ID {
			high = page - 1
		} else {
			low = page + 1
		}
	}
	return nil, nil
}
