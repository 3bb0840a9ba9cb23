// Package gitlab is the client for GitLab. It polls the jobs of one project, since GitLab has no such list
// for a group.
//
// Begin with [Client]. jobs.go has the queue, and runners.go the runners.
package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

// PollInterval is the least time between two lists that one controller asks of one GitLab. It leaves most of
// the 5,000 calls an hour that GitLab.com has proposed for its free tier.
const PollInterval = 3 * time.Second

// pageSize is the most that GitLab gives.
const pageSize = 100

// Client implements forge.Client.
type Client struct {
	page       *url.URL
	credential string
	token      string
	caller     *rest.Caller
	turns      *rate.Limiter

	project rest.Lazy[project]
}

// A project is one at the GitLab that is served at base.
type project struct {
	base string
	id   int64
}

// New returns a client. Turns paces its lists.
func New(source ci.Source, page *url.URL, caller *rest.Caller, turns *rate.Limiter) (*Client, error) {
	token, err := rest.Token(source)
	if err != nil {
		return nil, err
	}
	return &Client{page: page, credential: source.Forge.Credential, token: token, caller: caller, turns: turns}, nil
}

// findProject finds the API, which is at the first base that knows the rest of the path as a project.
func (c *Client) findProject(ctx context.Context) (project, error) {
	const shallowest = 2 // That is NAMESPACE/PROJECT.
	for i, split := range rest.Splits(c.page) {
		if len(split.Path) < shallowest {
			break
		}
		var answer struct {
			ID int64 `json:"id"`
		}
		err := c.callAt(ctx, split.Base, http.MethodGet, "projects/"+strings.Join(split.Path, "%2F"), nil, &answer)
		if err == nil && answer.ID != 0 {
			return project{base: split.Base, id: answer.ID}, nil
		}
		// If GitLab is served at the root after all, the later tries ask for pages, and may be sent to a login.
		isElsewhere := err == nil || rest.HasStatus(err, http.StatusNotFound) || errors.Is(err, rest.ErrNoForge)
		if !isElsewhere && (i == 0 || !rest.HasStatus(err, http.StatusFound)) {
			return project{}, err
		}
	}
	return project{}, errors.New("there is no such project, or the token cannot see it; the url is the page of a project, not of a group")
}

func (c *Client) callAt(ctx context.Context, base, method, path string, body, answer any) error {
	request := rest.Request{Method: method, URL: base + "/api/v4/" + path, Authorization: "Bearer " + c.token, Body: body}
	err := c.caller.Call(ctx, request, answer)
	switch {
	case rest.HasStatus(err, http.StatusUnauthorized):
		return errors.Annotatef(err, "the token in credential %q is wrong, or has expired", c.credential)
	case rest.HasStatus(err, http.StatusForbidden):
		return errors.Annotate(err, neededRights)
	default:
		return err
	}
}

// neededRights tells a user what GitLab asks of the token.
const neededRights = "the token must be a maintainer's, and have the scopes read_api, create_runner and manage_runner, or else api"

// call makes a call, in whose path "{project}" stands for the project's own.
func (c *Client) call(ctx context.Context, method, path string, body, answer any) error {
	found, err := c.project.Get(ctx, c.findProject)
	if err != nil {
		return err
	}
	path = strings.Replace(path, "{project}", fmt.Sprint("projects/", found.id), 1)
	return c.callAt(ctx, found.base, method, path, body, answer)
}

// listAll returns all the pages of a list. GitLab gives no total for long lists, so a page that is not full is the last.
func listAll[T any](ctx context.Context, c *Client, path string, query url.Values, idOf func(T) int64) ([]T, error) {
	query.Set("per_page", strconv.Itoa(pageSize))
	return rest.AllPages(idOf, func(page string) ([]T, bool, error) {
		query.Set("page", page)
		var items []T
		err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &items)
		return items, len(items) >= pageSize, err
	})
}

// Verify implements forge.Client. Only a maintainer may list a project's runners.
func (c *Client) Verify(ctx context.Context) error {
	for _, path := range []string{"{project}/jobs?per_page=1", "{project}/runners?per_page=1"} {
		if err := c.call(ctx, http.MethodGet, path, nil, &[]struct{}{}); err != nil {
			return err
		}
	}

	var token struct {
		Scopes []string `json:"scopes"`
	}
	err := c.call(ctx, http.MethodGet, "personal_access_tokens/self", nil, &token)
	if rest.HasStatus(err, http.StatusNotFound, http.StatusBadRequest) {
		return nil // A token of OAuth cannot be asked for its scopes.
	}
	if err != nil || slices.Contains(token.Scopes, "api") {
		return err
	}
	if found, err := c.project.Get(ctx, c.findProject); err == nil && found.base != c.page.Scheme+"://"+c.page.Host {
		return errors.New("the token needs the scope api, since manage_runner removes no runner from a GitLab that is served below a path")
	}
	for _, scope := range []string{"create_runner", "manage_runner"} {
		if !slices.Contains(token.Scopes, scope) {
			return errors.Errorf("%s; it lacks %s", neededRights, scope)
		}
	}
	return nil
}

// Close implements forge.Client. Any number of clients can poll.
func (*Client) Close(context.Context) error { return nil }

// Release implements forge.Client. A queue leaves nothing at GitLab.
func (*Client) Release(context.Context) error { return nil }
