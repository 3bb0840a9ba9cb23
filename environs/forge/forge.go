// Package forge talks to the forges whose jobs pools run: Gitea, GitHub and GitLab. It is not offered to
// other programs.
//
// Begin with [Client], which is all that the rest of Croft knows of a forge, and [Opener], which makes one.
// Each forge has a package below internal, with its calls and the script that starts its runner.
package forge

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/juju/errors"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/gitea"
	"github.com/croftworks/croft/environs/forge/internal/github"
	"github.com/croftworks/croft/environs/forge/internal/gitlab"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

// Client is one queue at a forge, with its runners. Only one goroutine calls Queue, Close and Release. The
// other methods may be called by any number at once. No error has a secret in it.
type Client interface {
	// Verify tests the URL, the credential and its rights. It leaves nothing at the forge.
	Verify(ctx context.Context) error

	// Queue waits until the forge may be asked again, or has news, and returns its jobs.
	Queue(ctx context.Context) (ci.Queue, error)

	// Register makes a runner for one job. After an error, the runner may exist all the same.
	Register(ctx context.Context, name ci.RunnerName, wanted ci.Forge) (ci.Registration, error)

	// Retire sees to it that a runner gets no further job, unless it reports that the runner has one.
	Retire(ctx context.Context, id ci.RunnerID) (hasJob bool, err error)

	// Remove deletes a runner. One that is gone already is no error.
	Remove(ctx context.Context, id ci.RunnerID) error

	// Runners lists the runners of all owners.
	Runners(ctx context.Context) ([]ci.ListedRunner, error)

	// FinishedJob returns a runner's job if the forge says that it has ended, and otherwise nil.
	FinishedJob(ctx context.Context, runner ci.Runner) (*ci.Job, error)

	// Close lets another client watch the queue.
	Close(ctx context.Context) error

	// Release removes what Queue has made at the forge, for a queue that no pool will watch again.
	Release(ctx context.Context) error
}

// IsAway reports whether an error only says that the forge cannot answer for now.
func IsAway(err error) bool {
	return errors.Is(err, rest.ErrAway)
}

// An Opener makes clients. Those for the same host take turns to poll it, so the calls that an idle forge
// gets do not grow with the number of pools. The zero value is ready to use.
type Opener struct {
	// Transport is nil for the default one.
	Transport http.RoundTripper

	mu    sync.Mutex
	turns map[string]*rate.Limiter
}

// Open returns a client for a source, and does not call the forge yet. The client calls saveSession with what
// its successor must be given in the source's Session.
func (o *Opener) Open(source ci.Source, saveSession func(context.Context, string) error) (Client, error) {
	if source.Withheld != "" {
		return nil, errors.New(source.Withheld)
	}
	page, err := url.Parse(source.Forge.URL)
	if err != nil {
		return nil, errors.Trace(err)
	}
	caller := rest.NewCaller(o.Transport, source.Secrets)

	switch source.Forge.Type {
	case ci.Gitea:
		return gitea.New(source, page, caller, o.turnsAt(page.Host, rate.Every(gitea.PollInterval)))
	case ci.GitLab:
		return gitlab.New(source, page, caller, o.turnsAt(page.Host, rate.Every(gitlab.PollInterval)))
	case ci.GitHub:
		return github.New(source, page, caller, saveSession)
	default:
		return nil, errors.Errorf("this release knows no forge of the type %q", source.Forge.Type)
	}
}

func (o *Opener) turnsAt(host string, limit rate.Limit) *rate.Limiter {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.turns == nil {
		o.turns = map[string]*rate.Limiter{}
	}
	if o.turns[host] == nil {
		o.turns[host] = rate.NewLimiter(limit, 1)
	}
	return o.turns[host]
}
