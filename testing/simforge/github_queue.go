package simforge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	longPoll           = 50 * time.Second
	queueTokenLifetime = 7 * time.Minute

	// sessionLifetime is how long a session keeps others out after its last call.
	sessionLifetime = 5 * time.Minute
)

type session struct {
	id, token         string
	renewed, lastUsed time.Time
}

type message struct {
	id     int64
	events []object
}

func (f *Forge) serveGitHubQueue() {
	withSession := func(serve func(*scaleSet, *http.Request) (int, any)) handler {
		return f.withSet(func(set *scaleSet, r *http.Request) (int, any) {
			current := set.session
			if current == nil || r.Header.Get("Authorization") != "Bearer "+current.token || time.Since(current.renewed) > queueTokenLifetime {
				return http.StatusUnauthorized, nil
			}
			current.lastUsed = time.Now()
			return serve(set, r)
		})
	}
	anybody := func(string) bool { return true }
	f.handle("GET /queue/{set}", anybody, withSession(f.githubNextMessage))
	f.handle("DELETE /queue/{set}/{message}", anybody, withSession(githubAcknowledge))
	f.handle("POST "+setsPath+"/{set}/acquirejobs", anybody, withSession(f.githubAcquire))
}

func (f *Forge) githubOpenSession(set *scaleSet, _ *http.Request) (int, any) {
	if set.session != nil && time.Since(set.session.lastUsed) < sessionLifetime {
		return http.StatusConflict, exception("RunnerScaleSetSessionConflictException")
	}
	set.session = &session{id: fmt.Sprint("session-", f.nextID()), lastUsed: time.Now()}
	return http.StatusOK, f.renew(set)
}

func (f *Forge) githubRenewSession(set *scaleSet, r *http.Request) (int, any) {
	if set.session == nil || set.session.id != r.PathValue("session") {
		return http.StatusNotFound, exception("RunnerScaleSetSessionNotFoundException")
	}
	return http.StatusOK, f.renew(set)
}

func (f *Forge) renew(set *scaleSet) object {
	set.session.token = fmt.Sprint("queue-token-", f.nextID())
	set.session.renewed = time.Now()
	return object{
		"sessionId":               set.session.id,
		"messageQueueUrl":         fmt.Sprintf("https://broker.forge.test/queue/%d?sessionId=%s", set.ID, set.session.id),
		"messageQueueAccessToken": set.session.token,
		"statistics":              f.statisticsOf(set),
	}
}

func githubCloseSession(set *scaleSet, r *http.Request) (int, any) {
	if set.session == nil || set.session.id != r.PathValue("session") {
		return http.StatusNotFound, exception("RunnerScaleSetSessionNotFoundException")
	}
	set.session = nil
	return http.StatusNoContent, nil
}

func (f *Forge) statisticsOf(set *scaleSet) object {
	count := func(statuses ...Status) int {
		isOthers := func(job *Job) bool { return f.github.assigned[job.ID] != set.ID || f.isLying }
		return len(slices.DeleteFunc(f.jobsWith(statuses...), isOthers))
	}
	registered := slices.DeleteFunc(slices.Clone(f.runners), func(runner *Runner) bool { return runner.scaleSet != set.ID })
	return object{"totalAssignedJobs": count(Queued, Running), "totalRunningJobs": count(Running), "totalRegisteredRunners": len(registered)}
}

// githubNextMessage gives the same message again until that is acknowledged. It lets go of the lock while it waits.
func (f *Forge) githubNextMessage(set *scaleSet, r *http.Request) (int, any) {
	if r.Header.Get("X-ScaleSetMaxCapacity") == "" || r.FormValue("sessionId") == "" {
		return http.StatusBadRequest, nil
	}
	isLying := f.isLying
	for deadline := time.Now().Add(longPoll); len(set.messages) == 0; {
		if time.Now().After(deadline) || r.Context().Err() != nil {
			return http.StatusAccepted, nil
		}
		f.mu.Unlock()
		select {
		case <-time.After(250 * time.Millisecond):
		case <-r.Context().Done():
		}
		f.mu.Lock()
	}

	f.isLying = isLying
	next := set.messages[0]
	body, _ := json.Marshal(next.events) // They have only numbers, texts and times.
	return http.StatusOK, object{
		"messageId":   next.id,
		"messageType": "RunnerScaleSetJobMessages",
		"statistics":  f.statisticsOf(set),
		"body":        string(body),
	}
}

func githubAcknowledge(set *scaleSet, r *http.Request) (int, any) {
	if r.FormValue("sessionId") == "" {
		return http.StatusBadRequest, nil
	}
	set.messages = slices.DeleteFunc(set.messages, func(m message) bool { return m.id == number(r.PathValue("message")) })
	return http.StatusNoContent, nil
}

func (f *Forge) githubAcquire(set *scaleSet, r *http.Request) (int, any) {
	wanted := decode[[]int64](r)
	won := []int64{}
	for _, job := range f.jobsWith(Queued) {
		if slices.Contains(wanted, job.ID) && f.github.assigned[job.ID] == 0 {
			f.github.assigned[job.ID] = set.ID
			won = append(won, job.ID)

			// GitHub takes back a job that waits, and assigns it again. A count of these events would be wrong.
			f.announce(job, "JobAssigned", "JobCompleted", "JobAssigned")
		}
	}
	return http.StatusOK, object{"count": len(won), "value": won}
}

// offer tells each scale set that could run a job of it.
func (f *Forge) offer(job *Job) {
	for _, set := range f.github.sets {
		if hasAll(set.labelNames(), job.Labels) && f.github.assigned[job.ID] == 0 {
			f.send(set, job, "JobAvailable")
		}
	}
}

// announce tells a job's scale set, if it has one, of some events.
func (f *Forge) announce(job *Job, eventTypes ...string) {
	for _, set := range f.github.sets {
		if f.github.assigned[job.ID] == set.ID {
			f.send(set, job, eventTypes...)
		}
	}
}

func (f *Forge) send(set *scaleSet, job *Job, eventTypes ...string) {
	sent := message{id: f.nextID()}
	for _, eventType := range eventTypes {
		sent.events = append(sent.events, object{
			"messageType":      eventType,
			"runnerRequestId":  job.ID,
			"jobId":            fmt.Sprint(job.ID),
			"ownerName":        "acme",
			"repositoryName":   "app",
			"workflowRunId":    job.ID,
			"runnerName":       job.Runner.Name,
			"queueTime":        job.created,
			"runnerAssignTime": job.started,
		})
	}
	set.messages = append(set.messages, sent)
}
