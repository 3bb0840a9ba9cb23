package github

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
	defaultProgram = "run.sh"
	runnersPath    = "distributedtask/pools/0/agents"
)

//go:embed runner.sh
var runnerScript string

type runner struct {
	ID         ci.RunnerID   `json:"id"`
	Name       ci.RunnerName `json:"name"`
	ScaleSetID int64         `json:"runnerScaleSetId"`

	// Status is a word in some answers, and a number in others.
	Status any `json:"status"`
}

// Register implements forge.Client.
func (c *Client) Register(ctx context.Context, name ci.RunnerName, wanted ci.Forge) (ci.Registration, error) {
	listenedTo := c.listenedTo.Load()
	if listenedTo == nil {
		return ci.Registration{}, errors.New("the pool does not listen to its scale set yet")
	}
	set := *listenedTo
	id, config, err := c.generateConfig(ctx, set, name)
	if isException(err, "AgentExistsException") {
		// The answer to an earlier call was lost, so nobody has that runner's credential.
		if err := c.removeNamed(ctx, set, name); err != nil {
			return ci.Registration{}, err
		}
		id, config, err = c.generateConfig(ctx, set, name)
	}
	if err != nil {
		return ci.Registration{}, err
	}
	return ci.Registration{
		ID:      id,
		Script:  script.New(cmp.Or(wanted.Program, defaultProgram), runnerScript),
		Secrets: map[string]string{"ACTIONS_RUNNER_INPUT_JITCONFIG": config},
		Masked:  []string{config},
	}, nil
}

// generateConfig registers a runner, and returns the config that is its credential.
func (c *Client) generateConfig(ctx context.Context, set scaleSet, name ci.RunnerName) (ci.RunnerID, string, error) {
	type request struct {
		Name       ci.RunnerName `json:"name"`
		WorkFolder string        `json:"workFolder"`
	}
	var answer struct {
		Runner runner `json:"runner"`
		Config string `json:"encodedJITConfig"`
	}
	body := request{Name: name, WorkFolder: "_work"}
	if err := c.callService(ctx, http.MethodPost, set.path()+"/generatejitconfig", body, &answer); err != nil {
		return 0, "", err
	}
	if answer.Runner.ID == 0 || answer.Config == "" {
		return 0, "", rest.ErrNoForge
	}
	return answer.Runner.ID, answer.Config, nil
}

func (c *Client) removeNamed(ctx context.Context, set scaleSet, name ci.RunnerName) error {
	named, err := c.listRunners(ctx, url.Values{"agentName": {string(name)}})
	if err != nil {
		return err
	}
	for _, r := range named {
		if r.Name != name || r.ScaleSetID != set.ID {
			return errors.Errorf("a runner of another scale set has the name %s", name)
		}
		if err := c.Remove(ctx, r.ID); err != nil {
			return err
		}
	}
	return nil
}

// Retire implements forge.Client. GitHub refuses to delete a runner that has a job, so that is all it takes.
func (c *Client) Retire(ctx context.Context, id ci.RunnerID) (hasJob bool, err error) {
	err = c.Remove(ctx, id)
	if isException(err, "JobStillRunningException") {
		return true, nil
	}
	return false, err
}

// Remove implements forge.Client.
func (c *Client) Remove(ctx context.Context, id ci.RunnerID) error {
	err := c.callService(ctx, http.MethodDelete, fmt.Sprint(runnersPath, "/", id), nil, nil)
	if rest.HasStatus(err, http.StatusNotFound) || isException(err, "AgentNotFoundException") {
		return nil
	}
	return err
}

func (c *Client) listRunners(ctx context.Context, query url.Values) ([]runner, error) {
	var runners list[runner]
	err := c.callService(ctx, http.MethodGet, runnersPath+"?"+query.Encode(), nil, &runners)
	return runners.Value, err
}

// Runners implements forge.Client.
func (c *Client) Runners(ctx context.Context) ([]ci.ListedRunner, error) {
	runners, err := c.listRunners(ctx, nil)
	if err != nil {
		return nil, err
	}
	listed := make([]ci.ListedRunner, len(runners))
	for i, r := range runners {
		listed[i] = ci.ListedRunner{ID: r.ID, Name: r.Name, Offline: r.Status == "offline"}
	}
	return listed, nil
}

// FinishedJob implements forge.Client. The queue tells of every job, and a runner hears of a cancel, so there is
// nothing to look for.
func (*Client) FinishedJob(context.Context, ci.Runner) (*ci.Job, error) {
	return nil, nil
}
