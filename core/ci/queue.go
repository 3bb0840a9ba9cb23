package ci

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/text"
)

// A JobRef is what is remembered of the job that a machine has had. Its JSON is stored.
type JobRef struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`

	// URL is the page of the job, or of its run.
	URL string `json:"url,omitempty"`
}

// Tidy returns what may be stored and shown of a forge's words about a job.
func (r JobRef) Tidy() JobRef {
	return JobRef{ID: text.Line(r.ID), Name: text.Line(r.Name), URL: text.Line(r.URL)}
}

// Matches reports whether a user means this job by an id, a name, or the address of its page or of its run's.
func (r JobRef) Matches(typed string) bool {
	if r.ID == "" || typed == "" {
		return false
	}
	page := strings.TrimRight(typed, "/") + "/"
	isSamePage := r.URL != "" && (strings.HasPrefix(r.URL+"/", page) || strings.HasPrefix(page, r.URL+"/"))
	return typed == r.ID || strings.EqualFold(typed, r.Name) || isSamePage
}

// A Job is one job at a forge.
type Job struct {
	JobRef

	// Repository is the URL of the job's repository, or "" if only the pools of its source can run the job.
	Repository string
	Labels     []string

	// Runner names the runner that has taken the job, and Waited is how long the job had waited by then.
	Runner RunnerName
	Waited time.Duration
}

// A Queue is what a forge has said of its jobs.
type Queue struct {
	// Seen is a time at which all that had happened is known to be in the queue.
	Seen time.Time

	// Waiting has the jobs that are ready to run, oldest first.
	Waiting []Job

	// Running has the jobs that runners have now. Finished may have some that have ended since the
	// previous queue.
	Running, Finished []Job
}

// IsEmpty reports whether the queue tells of no job.
func (q Queue) IsEmpty() bool {
	return len(q.Waiting) == 0 && len(q.Running) == 0 && len(q.Finished) == 0
}

// A Backlog is what a pool knows of its forge's queue.
type Backlog struct {
	// Jobs is the pool's share of the jobs that wait. Since is from when there have been any, without a break.
	Jobs  int
	Since time.Time

	// Trouble says why the forge cannot be watched. Jobs then stays as it was last known.
	Trouble string
}

// A Wait is how long one job has waited for a machine of a pool.
type Wait struct {
	Pool   string
	Length time.Duration
}

// A Candidate is a pool that waiting jobs can be given to.
type Candidate struct {
	Forge Forge

	// Ready counts the pool's machines that can take a job now, or will once they have started. Room is
	// how many more the pool may add.
	Ready, Room int
}

// Share gives each waiting job to at most one candidate, and returns how many each gets. So two pools whose
// labels overlap do not both start a machine for it.
func Share(waiting []Job, source SourceID, candidates []Candidate) []int {
	s := sharing{candidates: candidates, shares: make([]int, len(candidates))}
	order := make([]int, len(candidates))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		fewerLabels := cmp.Compare(len(candidates[a].Forge.Labels), len(candidates[b].Forge.Labels))
		return cmp.Or(cmp.Compare(s.depthOf(b), s.depthOf(a)), fewerLabels)
	})

	for _, job := range waiting {
		able := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return !candidates[i].Forge.CanRun(job, source) })
		if len(able) > 0 {
			s.shares[s.choose(able)]++
		}
	}
	return s.shares
}

// A sharing has the candidates, and how many jobs each has been given so far. Its methods take their indexes.
type sharing struct {
	candidates []Candidate
	shares     []int
}

// depthOf is greater for a repository's pool than for its organisation's.
func (s sharing) depthOf(i int) int {
	return strings.Count(s.candidates[i].Forge.URL, "/")
}

// choose picks one of the candidates that can run a job, which are in the order of preference.
//
// A repository's source cannot see the other jobs of its organisation. Both still reach the same answer, since
// the repository's pools choose first, and the organisation's have all that is left over. Among the pools of
// one depth, a machine that is there goes before one that would have to be added.
func (s sharing) choose(able []int) int {
	hasMachine := func(i int) bool { return s.shares[i] < s.candidates[i].Ready }
	hasRoom := func(i int) bool { return s.shares[i] < s.candidates[i].Ready+s.candidates[i].Room }
	for {
		end := 1
		for end < len(able) && s.depthOf(able[end]) == s.depthOf(able[0]) {
			end++
		}
		for _, isFit := range []func(int) bool{hasMachine, hasRoom} {
			if found := slices.IndexFunc(able[:end], isFit); found >= 0 {
				return able[found]
			}
		}
		if end == len(able) {
			// A job for which no pool has room still counts somewhere, so that a pool can say why it waits.
			return able[0]
		}
		able = able[end:]
	}
}
