package gitea

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
	"github.com/croftworks/croft/environs/forge/internal/script"
)

const defaultProgram = "gitea-runner"

//go:embed runner.sh
var runnerScript string

// runnerFile is what a runner keeps of its registration.
type runnerFile struct {
	ID        ci.RunnerID   `json:"id"`
	UUID      string        `json:"uuid"`
	Name      ci.RunnerName `json:"name"`
	Token     string        `json:"token"`
	Address   string        `json:"address"`
	Labels    []string      `json:"labels"`
	Ephemeral bool          `json:"ephemeral"`
}

func (c *Client) fetchRegistrationToken(ctx context.Context) (string, error) {
	var answer struct {
		Token string `json:"token"`
	}
	if err := c.call(ctx, http.MethodPost, "runners/registration-token", nil, &answer); err != nil {
		return "", err
	}
	if answer.Token == "" {
		return "", rest.ErrNoForge
	}
	return answer.Token, nil
}

// Register implements forge.Client.
func (c *Client) Register(ctx context.Context, name ci.RunnerName, wanted ci.Forge) (ci.Registration, error) {
	file, err := c.createRunner(ctx, name, wanted.Labels)
	if err != nil {
		c.registrationToken.Forget() // An owner may have reset it.
		return ci.Registration{}, err
	}
	encoded, err := json.Marshal(file)
	if err != nil {
		return ci.Registration{}, errors.Trace(err)
	}
	return ci.Registration{
		ID:      file.ID,
		Script:  script.New(cmp.Or(wanted.Program, defaultProgram), runnerScript),
		Secrets: map[string]string{"CROFT_RUNNER_REGISTRATION": string(encoded)},
		Masked:  []string{file.Token},
	}, nil
}

// createRunner makes the call that a runner would make to register itself.
func (c *Client) createRunner(ctx context.Context, name ci.RunnerName, labels ci.Labels) (runnerFile, error) {
	at, err := c.location.Get(ctx, c.locate)
	if err != nil {
		return runnerFile{}, err
	}
	token, err := c.registrationToken.Get(ctx, c.fetchRegistrationToken)
	if err != nil {
		return runnerFile{}, err
	}

	type request struct {
		Name      ci.RunnerName `json:"name"`
		Token     string        `json:"token"`
		Labels    []string      `json:"labels"`
		Ephemeral bool          `json:"ephemeral"`
	}
	var answer struct {
		Runner struct {
			ID    ci.RunnerID `json:"id,string"`
			UUID  string      `json:"uuid"`
			Token string      `json:"token"`
		} `json:"runner"`
	}
	err = c.caller.Call(ctx, rest.Request{
		Method: http.MethodPost,
		URL:    at.base + "/api/actions/runner.v1.RunnerService/Register",
		Body:   request{Name: name, Token: token, Labels: labels, Ephemeral: true},
	}, &answer)
	if err != nil {
		return runnerFile{}, err
	}
	created := answer.Runner
	if created.ID == 0 || created.Token == "" {
		return runnerFile{}, rest.ErrNoForge
	}

	file := runnerFile{ID: created.ID, UUID: created.UUID, Name: name, Token: created.Token, Address: at.base, Ephemeral: true}
	for _, label := range labels {
		file.Labels = append(file.Labels, label+":host")
	}
	return file, nil
}

// Retire implements forge.Client. Gitea deletes a busy runner too, and marks one as busy only at its first
// report. So this asks for the jobs, and one that is taken between the two calls is lost.
func (c *Client) Retire(ctx context.Context, id ci.RunnerID) (hasJob bool, err error) {
	running, isWhole, err := c.listJobs(ctx, statusRunning)
	if err != nil {
		return false, err
	}
	if !isWhole || slices.ContainsFunc(running, func(j job) bool { return j.RunnerID == id }) {
		return true, nil
	}
	return false, c.Remove(ctx, id)
}

// Remove implements forge.Client.
func (c *Client) Remove(ctx context.Context, id ci.RunnerID) error {
	err := c.call(ctx, http.MethodDelete, fmt.Sprint("runners/", id), nil, nil)
	if rest.HasStatus(err, http.StatusNotFound) {
		return nil // Gitea deletes a runner by itself after its job.
	}
	return err
}

// Runners implements forge.Client.
func (c *Client) Runners(ctx context.Context) ([]ci.ListedRunner, error) {
	if err := c.turns.Wait(ctx); err != nil {
		return nil, errors.Trace(err)
	}
	fetched := 0
	idOf := func(runner ci.ListedRunner) int64 { return int64(runner.ID) }
	return rest.AllPages(idOf, func(page string) ([]ci.ListedRunner, bool, error) {
		var list struct {
			Runners []struct {
				ID     ci.RunnerID   `json:"id"`
				Name   ci.RunnerName `json:"name"`
				Status string        `json:"status"`
			} `json:"runners"`
			Total int `json:"total_count"`
		}
		if err := c.call(ctx, http.MethodGet, "runners", url.Values{"page": {page}, "limit": {strconv.Itoa(pageSize)}}, &list); err != nil {
			return nil, false, err
		}
		var listed []ci.ListedRunner
		for _, runner := range list.Runners {
			listed = append(listed, ci.ListedRunner{ID: runner.ID, Name: runner.Name, Offline: runner.Status == "offline"})
		}
		fetched += len(listed)
		return listed, fetched < list.Total, nil
	})
}
