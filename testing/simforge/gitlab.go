package simforge

import (
	"net/http"
	"slices"
)

// ReadOnlyToken is one that GitLab takes, and that cannot make runners.
const ReadOnlyToken = "a-token-that-only-reads"

const gitlabProject = 7

var gitlabStatuses = map[Status]string{Queued: "pending", Running: "running", Succeeded: "success", CutShort: "failed"}

func (f *Forge) serveGitLab() {
	byToken := exactly("Bearer " + Token)
	byAnyToken := func(authorization string) bool {
		return byToken(authorization) || authorization == "Bearer "+ReadOnlyToken
	}

	f.handle("GET /api/v4/projects/acme%2Fapp", byAnyToken, func(*http.Request) (int, any) {
		return http.StatusOK, object{"id": gitlabProject}
	})
	f.handle("GET /api/v4/projects/7/jobs", byAnyToken, f.gitlabJobs)
	f.handle("GET /api/v4/projects/7/runners", byAnyToken, f.gitlabRunners)
	f.handle("GET /api/v4/personal_access_tokens/self", byAnyToken, func(r *http.Request) (int, any) {
		if byToken(r.Header.Get("Authorization")) {
			return http.StatusOK, object{"scopes": []string{"read_api", "create_runner", "manage_runner"}}
		}
		return http.StatusOK, object{"scopes": []string{"read_api"}}
	})
	f.handle("POST /api/v4/user/runners", byToken, f.gitlabRegister)
	f.handle("PUT /api/v4/runners/{runner}", byToken, f.gitlabUpdateRunner)
	f.handle("GET /api/v4/runners/{runner}/jobs", byToken, f.gitlabJobsOfRunner)
	f.handle("DELETE /api/v4/runners/{runner}", byToken, f.deleteWhateverItDoes)
}

func gitlabJob(job *Job) object {
	described := object{"id": job.ID, "tag_list": job.Labels, "status": gitlabStatuses[job.Status], "runner": nil, "queued_duration": nil}
	if job.Status != Queued {
		described["runner"] = object{"id": job.Runner.ID, "description": job.Runner.Name}
		described["queued_duration"] = job.started.Sub(job.created).Seconds()
	}
	return described
}

// gitlabJobs lists the newest first, and gives no total.
func (f *Forge) gitlabJobs(r *http.Request) (int, any) {
	isUnwanted := func(job *Job) bool { return !slices.Contains(r.URL.Query()["scope[]"], gitlabStatuses[job.Status]) }
	jobs := list(f, slices.DeleteFunc(slices.Clone(f.jobs), isUnwanted), gitlabJob)
	slices.Reverse(jobs)
	return http.StatusOK, pageOf(jobs, r, "per_page", 100)
}

func (f *Forge) gitlabJobsOfRunner(r *http.Request) (int, any) {
	runner := f.runnerInPath(r)
	if runner == nil {
		return http.StatusNotFound, nil
	}
	isUnwanted := func(job *Job) bool {
		status := r.FormValue("status")
		return job.Runner.ID != runner.ID || (status != "" && status != gitlabStatuses[job.Status])
	}
	return http.StatusOK, list(f, slices.DeleteFunc(slices.Clone(f.jobs), isUnwanted), gitlabJob)
}

func (f *Forge) gitlabRunners(r *http.Request) (int, any) {
	runners := list(f, f.runners, func(runner *Runner) object {
		return object{"id": runner.ID, "description": runner.Name, "status": runner.status()}
	})
	return http.StatusOK, pageOf(runners, r, "per_page", 100)
}

// gitlabRegister lets a runner take untagged jobs, unless it is told otherwise.
func (f *Forge) gitlabRegister(r *http.Request) (int, any) {
	body := decode[struct {
		Type        string   `json:"runner_type"`
		Project     int      `json:"project_id"`
		Description string   `json:"description"`
		Tags        []string `json:"tag_list"`
		RunUntagged *bool    `json:"run_untagged"`
	}](r)
	if body.Type != "project_type" || body.Project != gitlabProject {
		return http.StatusBadRequest, object{"message": object{"runner_type": []string{"is invalid"}}}
	}
	runner := f.register(&Runner{Name: body.Description, labels: body.Tags, takesAnyJob: body.RunUntagged == nil || *body.RunUntagged})
	return http.StatusCreated, object{"id": runner.ID, "token": runner.Secret()}
}

func (f *Forge) gitlabUpdateRunner(r *http.Request) (int, any) {
	runner := f.runnerInPath(r)
	if runner == nil {
		return http.StatusNotFound, nil
	}
	runner.isPaused = decode[struct{ Paused bool }](r).Paused
	return http.StatusOK, object{"id": runner.ID}
}
