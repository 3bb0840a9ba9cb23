// Package simforge stands in for Gitea, GitHub and GitLab, with the traps of each. It speaks their HTTP APIs, so
// the real clients run against it, and it needs no network, so they can do that in virtual time. It is not
// offered to other programs.
//
// Begin with [Forge], which has the jobs and the runners. Each API is a file of its own. That of GitHub follows
// the source of actions/scaleset, and that of GitLab the source of its server. Neither was compared with a real one.
package simforge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

// The forge has one repository, and takes one token.
const (
	URL   = "https://forge.test/acme/app"
	Token = "the-forges-own-token"
)

// A Status is how far a job has come.
type Status int

// The statuses of a job.
const (
	Queued Status = iota
	Running
	Succeeded

	// CutShort is a job whose runner was stopped or deleted before it could report.
	CutShort
)

// A Job is one that has been queued.
type Job struct {
	ID     int64
	Labels []string
	Length time.Duration
	Status Status

	// Runner is the zero value until one has taken the job.
	Runner Runner

	created, started time.Time
}

// A Runner is one that has been registered.
type Runner struct {
	ID   ci.RunnerID
	Name string

	labels      []string
	takesAnyJob bool
	scaleSet    int64
	isPaused    bool
	lastSeen    time.Time
}

// Secret returns the credential that only this runner has.
func (r Runner) Secret() string {
	return fmt.Sprintf("runner-secret-%d-end", r.ID)
}

func (r Runner) status() string {
	if time.Since(r.lastSeen) > time.Minute {
		return "offline"
	}
	return "online"
}

// A Fault is how the forge treats a call of Croft's. Its runners are not affected.
type Fault int

// The faults.
const (
	NoFault Fault = iota

	// Away answers 503, and Limited says that a rate limit lasts for LimitLength.
	Away
	Limited

	// LoseAnswer carries the call out, and then breaks the connection.
	LoseAnswer

	// Lie has each list be empty.
	Lie
)

// LimitLength is how long the forge says that its rate limit lasts.
const LimitLength = 90 * time.Second

// Forge is a server of one type. It implements http.RoundTripper.
type Forge struct {
	Type ci.Type
	mux  *http.ServeMux

	// mu guards the fields below. Handlers run with it held.
	mu      sync.Mutex
	jobs    []*Job
	runners []*Runner
	lastID  int64
	calls   int

	fault   func(*http.Request) Fault
	isLying bool

	github githubState
}

// New returns a forge without jobs or runners.
func New(forgeType ci.Type) *Forge {
	f := &Forge{Type: forgeType, mux: http.NewServeMux(), fault: func(*http.Request) Fault { return NoFault }}
	switch forgeType {
	case ci.Gitea:
		f.serveGitea()
	case ci.GitHub:
		f.serveGitHub()
	case ci.GitLab:
		f.serveGitLab()
	}
	return f
}

// SetFaults has choose pick the fault of each call from now on.
func (f *Forge) SetFaults(choose func(*http.Request) Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = choose
}

// SetFault gives every call the same fault from now on.
func (f *Forge) SetFault(fault Fault) {
	f.SetFaults(func(*http.Request) Fault { return fault })
}

// RoundTrip implements http.RoundTripper.
func (f *Forge) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	fault := f.fault(request)
	f.isLying = fault == Lie

	answer := httptest.NewRecorder()
	switch fault {
	case Away:
		answer.WriteHeader(http.StatusServiceUnavailable)
	case Limited:
		answer.Header().Set("Retry-After", strconv.Itoa(int(LimitLength.Seconds())))
		answer.WriteHeader(http.StatusTooManyRequests)
	default:
		f.mux.ServeHTTP(answer, request.Clone(request.Context()))
	}
	if fault == LoseAnswer || request.Context().Err() != nil {
		return nil, errors.New("connection reset by peer")
	}
	response := answer.Result()
	response.Request = request
	return response, nil
}

// Calls counts the calls that Croft has made.
func (f *Forge) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// Submit queues some jobs that each take a time, and ask for some labels.
func (f *Forge) Submit(count int, length time.Duration, labels ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for range count {
		job := &Job{ID: f.nextID(), Labels: labels, Length: length, created: time.Now()}
		f.jobs = append(f.jobs, job)
		f.offer(job)
	}
}

// Jobs returns the jobs that have a status, oldest first.
func (f *Forge) Jobs(status Status) []Job {
	f.mu.Lock()
	defer f.mu.Unlock()
	var jobs []Job
	for _, job := range f.jobsWith(status) {
		jobs = append(jobs, *job)
	}
	return jobs
}

// Runners returns the runners that are registered.
func (f *Forge) Runners() []Runner {
	f.mu.Lock()
	defer f.mu.Unlock()
	var runners []Runner
	for _, runner := range f.runners {
		runners = append(runners, *runner)
	}
	return runners
}

// AddRunner registers a runner as somebody else would.
func (f *Forge) AddRunner(name string) Runner {
	f.mu.Lock()
	defer f.mu.Unlock()
	return *f.register(&Runner{Name: name})
}

// DeleteRunner deletes a runner as an owner would.
func (f *Forge) DeleteRunner(id ci.RunnerID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.deleteRunner(id)
}

// ErrUnknownRunner is what a runner is told that has been deleted.
const ErrUnknownRunner = errors.ConstError("the runner is not registered")

// Take gives a runner the oldest job that it can run, or nil.
func (f *Forge) Take(id ci.RunnerID) (*Job, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	runner := f.findRunner(id)
	if runner == nil {
		return nil, ErrUnknownRunner
	}
	runner.lastSeen = time.Now()
	for _, job := range f.jobsWith(Queued) {
		if !runner.isPaused && f.mayTake(runner, job) {
			job.Status = Running
			job.Runner = *runner
			job.started = time.Now()
			f.announce(job, "JobStarted")
			return new(*job), nil
		}
	}
	return nil, nil
}

// End ends the job of a runner with a status. Only GitLab keeps the runner afterwards.
func (f *Forge) End(id ci.RunnerID, status Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if job := f.jobOf(id); job != nil {
		job.Status = status
		f.announce(job, "JobCompleted")
	}
	if f.Type != ci.GitLab {
		f.deleteRunner(id)
	}
}

func (f *Forge) mayTake(runner *Runner, job *Job) bool {
	if f.Type == ci.GitHub {
		return runner.scaleSet != 0 && f.github.assigned[job.ID] == runner.scaleSet
	}
	return hasAll(runner.labels, job.Labels) && (len(job.Labels) > 0 || runner.takesAnyJob)
}

func hasAll(offered, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(offered, label) })
}

func (f *Forge) nextID() int64 {
	f.lastID++
	return f.lastID
}

func (f *Forge) jobsWith(statuses ...Status) []*Job {
	return slices.DeleteFunc(slices.Clone(f.jobs), func(job *Job) bool { return !slices.Contains(statuses, job.Status) })
}

// jobOf returns the job that a runner has now, or nil.
func (f *Forge) jobOf(id ci.RunnerID) *Job {
	for _, job := range f.jobsWith(Running) {
		if job.Runner.ID == id {
			return job
		}
	}
	return nil
}

func (f *Forge) register(runner *Runner) *Runner {
	runner.ID = ci.RunnerID(f.nextID())
	f.runners = append(f.runners, runner)
	return runner
}

func (f *Forge) findRunner(id ci.RunnerID) *Runner {
	if i := slices.IndexFunc(f.runners, func(runner *Runner) bool { return runner.ID == id }); i >= 0 {
		return f.runners[i]
	}
	return nil
}

// deleteRunner deletes a runner whatever it is doing. Its job can then never report.
func (f *Forge) deleteRunner(id ci.RunnerID) {
	if job := f.jobOf(id); job != nil {
		job.Status = CutShort
	}
	f.runners = slices.DeleteFunc(f.runners, func(runner *Runner) bool { return runner.ID == id })
}

// An object is the JSON of an answer.
type object = map[string]any

// A handler answers a request with a status, and with what is to be sent as JSON.
type handler func(*http.Request) (status int, answer any)

// handle serves a route to those whose header Authorization is accepted.
func (f *Forge) handle(pattern string, accepts func(authorization string) bool, serve handler) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status, answer := http.StatusUnauthorized, any(object{"message": "bad credentials: " + r.Header.Get("Authorization")})
		if accepts(r.Header.Get("Authorization")) {
			status, answer = serve(r)
		}
		w.WriteHeader(status)
		if answer == nil {
			return
		}
		if f.Type == ci.GitHub {
			_, _ = w.Write([]byte("\ufeff"))
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
}

func exactly(wanted string) func(string) bool {
	return func(authorization string) bool { return authorization == wanted }
}

// decode reads a request's body. One that is malformed leaves zero values, which the handlers refuse.
func decode[T any](r *http.Request) T {
	var body T
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

func number(text string) int64 {
	parsed, _ := strconv.ParseInt(text, 10, 64) // Anything else counts as 0.
	return parsed
}

func (f *Forge) runnerInPath(r *http.Request) *Runner {
	return f.findRunner(ci.RunnerID(number(r.PathValue("runner"))))
}

// list converts some items for an answer. A forge that lies has none.
func list[T any](f *Forge, items []T, convert func(T) object) []object {
	objects := []object{}
	for _, item := range items {
		if !f.isLying {
			objects = append(objects, convert(item))
		}
	}
	return objects
}

// pageOf returns the page that a request asks for, whose size it names in a parameter.
func pageOf(items []object, r *http.Request, sizeParameter string, largest int64) []object {
	size := min(number(r.FormValue(sizeParameter)), largest)
	if size == 0 {
		size = 20
	}
	first := min((max(1, number(r.FormValue("page")))-1)*size, int64(len(items)))
	return items[first:min(first+size, int64(len(items)))]
}
