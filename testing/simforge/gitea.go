package simforge

import (
	"fmt"
	"net/http"
	"slices"
)

const giteaRegistrationToken = "registers-any-number-of-runners"

var giteaStatuses = map[Status]string{Queued: "queued", Running: "in_progress", Succeeded: "completed", CutShort: "completed"}

func (f *Forge) serveGitea() {
	byToken := exactly("token " + Token)
	f.handle("GET /api/v1/version", byToken, func(*http.Request) (int, any) { return http.StatusOK, object{"version": "1.25.5"} })
	f.handle("POST /api/actions/runner.v1.RunnerService/Register", exactly(""), f.giteaRegister)

	for _, scope := range []string{"/api/v1/orgs/acme/actions/", "/api/v1/repos/acme/app/actions/"} {
		f.handle("GET "+scope+"jobs", byToken, f.giteaJobs)
		f.handle("GET "+scope+"runners", byToken, f.giteaRunners)
		f.handle("DELETE "+scope+"runners/{runner}", byToken, f.deleteWhateverItDoes)
		f.handle("POST "+scope+"runners/registration-token", byToken, func(*http.Request) (int, any) {
			return http.StatusOK, object{"token": giteaRegistrationToken}
		})
	}
}

func (f *Forge) giteaJobs(r *http.Request) (int, any) {
	isUnwanted := func(job *Job) bool { return !slices.Contains(r.URL.Query()["status"], giteaStatuses[job.Status]) }
	jobs := list(f, slices.DeleteFunc(slices.Clone(f.jobs), isUnwanted), func(job *Job) object {
		return object{
			"id":          job.ID,
			"url":         fmt.Sprint("https://inside.test/api/v1/repos/acme/app/actions/jobs/", job.ID),
			"labels":      job.Labels,
			"status":      giteaStatuses[job.Status],
			"runner_id":   job.Runner.ID,
			"runner_name": job.Runner.Name,
			"created_at":  job.created,
			"started_at":  job.started,
		}
	})
	return http.StatusOK, object{"jobs": pageOf(jobs, r, "limit", 50), "total_count": len(jobs)}
}

func (f *Forge) giteaRunners(r *http.Request) (int, any) {
	runners := list(f, f.runners, func(runner *Runner) object {
		return object{"id": runner.ID, "name": runner.Name, "status": runner.status()}
	})
	return http.StatusOK, object{"runners": pageOf(runners, r, "limit", 50), "total_count": len(runners)}
}

// giteaRegister takes a name any number of times.
func (f *Forge) giteaRegister(r *http.Request) (int, any) {
	body := decode[struct {
		Name, Token string
		Labels      []string
		Ephemeral   bool
	}](r)
	if body.Token != giteaRegistrationToken || !body.Ephemeral {
		return http.StatusInternalServerError, nil
	}
	runner := f.register(&Runner{Name: body.Name, labels: body.Labels, takesAnyJob: true})
	return http.StatusOK, object{"runner": object{"id": fmt.Sprint(runner.ID), "uuid": "uuid", "token": runner.Secret()}}
}

// deleteWhateverItDoes deletes a busy runner too, as Gitea and GitLab do.
func (f *Forge) deleteWhateverItDoes(r *http.Request) (int, any) {
	runner := f.runnerInPath(r)
	if runner == nil {
		return http.StatusNotFound, nil
	}
	f.deleteRunner(runner.ID)
	return http.StatusNoContent, nil
}
