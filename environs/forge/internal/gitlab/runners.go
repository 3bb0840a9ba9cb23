package gitlab

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"net/url"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
	"github.com/croftworks/croft/environs/forge/internal/script"
)

const (
	defaultProgram = "gitlab-runner"
	projectRunner  = "project_type"
)

//go:embed runner.sh
var runnerScript string

type runner struct {
	ID          ci.RunnerID   `json:"id"`
	Description ci.RunnerName `json:"description"`
	Status      string        `json:"status"`
}

// Register implements forge.Client. GitLab has no runner for one job only, so the token works until Remove.
func (c *Client) Register(ctx context.Context, name ci.RunnerName, wanted ci.Forge) (ci.Registration, error) {
	found, err := c.project.Get(ctx, c.findProject)
	if err != nil {
		return ci.Registration{}, err
	}
	type request struct {
		Type        string        `json:"runner_type"`
		ProjectID   int64         `json:"project_id"`
		Description ci.RunnerName `json:"description"`
		Tags        []string      `json:"tag_list"`
		RunUntagged bool          `json:"run_untagged"`
		Locked      bool          `json:"locked"`
	}
	body := request{
		Type:        projectRunner,
		ProjectID:   found.id,
		Description: name,
		Tags:        wanted.Labels,
		RunUntagged: wanted.Untagged,
		Locked:      true,
	}
	var created struct {
		ID    ci.RunnerID `json:"id"`
		Token string      `json:"token"`
	}
	if err := c.call(ctx, http.MethodPost, "user/runners", body, &created); err != nil {
		return ci.Registration{}, err
	}
	if created.ID == 0 || created.Token == "" {
		return ci.Registration{}, rest.ErrNoForge
	}
	return ci.Registration{
		ID:      created.ID,
		Script:  script.New(cmp.Or(wanted.Program, defaultProgram), runnerScript, script.Variable{Name: "url", Value: found.base}),
		Secrets: map[string]string{"CI_SERVER_TOKEN": created.Token},
		Masked:  []string{created.Token},
	}, nil
}

// Retire implements forge.Client. GitLab deletes a busy runner too, so this pauses it, and then asks.
func (c *Client) Retire(ctx context.Context, id ci.RunnerID) (hasJob bool, err error) {
	type request struct {
		Paused bool `json:"paused"`
	}
	err = c.call(ctx, http.MethodPut, fmt.Sprint("runners/", id), request{Paused: true}, nil)
	if rest.HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	latest, err := c.latestJobOf(ctx, id)
	return latest != nil && !latest.hasEnded(), err
}

// Remove implements forge.Client.
func (c *Client) Remove(ctx context.Context, id ci.RunnerID) error {
	err := c.call(ctx, http.MethodDelete, fmt.Sprint("runners/", id), nil, nil)
	if rest.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// Runners implements forge.Client.
func (c *Client) Runners(ctx context.Context) ([]ci.ListedRunner, error) {
	if err := c.turns.Wait(ctx); err != nil {
		return nil, errors.Trace(err)
	}
	runners, err := listAll(ctx, c, "{project}/runners", url.Values{"type": {projectRunner}}, func(r runner) int64 { return int64(r.ID) })
	if err != nil {
		return nil, err
	}
	listed := make([]ci.ListedRunner, len(runners))
	for i, r := range runners {
		listed[i] = ci.ListedRunner{ID: r.ID, Name: r.Description, Offline: r.Status == "offline" || r.Status == "never_contacted"}
	}
	return listed, nil
}
