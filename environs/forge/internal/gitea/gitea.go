// Package gitea is the client for Gitea 1.25 and later. It polls the list of jobs, and registers each runner
// itself, since the token with which a runner would do that is good for any number of them.
//
// Begin with [Client]. jobs.go has the queue, and runners.go the runners.
package gitea

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

// PollInterval is the least time between two lists that one controller asks of one Gitea. It is a little over
// a second, so that an idle hour has fewer than 3,600 calls.
const PollInterval = 1050 * time.Millisecond

// pageSize is the most that Gitea gives by default.
const pageSize = 50

// Client implements forge.Client.
type Client struct {
	page          *url.URL
	credential    string
	authorization string
	caller        *rest.Caller
	turns         *rate.Limiter

	location          rest.Lazy[location]
	registrationToken rest.Lazy[string]

	// queuedSince has when each waiting job was first seen, or zero if it was waiting before the client began.
	// It is nil until a queue has been read.
	queuedSince map[int64]time.Time
}

// A location says where the API of an organisation, a repository or a whole server is.
type location struct {
	base string

	// scope is the part of each path that says which of those it is, and right is the token's right for that.
	scope, right string
}

// New returns a client. Turns paces its lists.
func New(source ci.Source, page *url.URL, caller *rest.Caller, turns *rate.Limiter) (*Client, error) {
	token, err := rest.Token(source)
	if err != nil {
		return nil, err
	}
	return &Client{page: page, credential: source.Forge.Credential, authorization: "token " + token, caller: caller, turns: turns}, nil
}

// locate finds the API, which is at the first base that answers as Gitea does.
func (c *Client) locate(ctx context.Context) (location, error) {
	const deepest = 2 // That is OWNER/REPOSITORY.
	for _, split := range rest.Splits(c.page) {
		if len(split.Path) > deepest {
			continue
		}
		var answer struct {
			Version string `json:"version"`
		}
		request := rest.Request{Method: http.MethodGet, URL: split.Base + "/api/v1/version", Authorization: c.authorization}
		err := c.caller.Call(ctx, request, &answer)
		if rest.HasStatus(err, http.StatusNotFound) || errors.Is(err, rest.ErrNoForge) || (err == nil && answer.Version == "") {
			continue
		}
		if err != nil {
			return location{}, c.explain(err, locationOf(split))
		}
		return locationOf(split), nil
	}
	return location{}, errors.New("no Gitea answers there; the url is the page of an organisation or a repository")
}

func locationOf(split rest.Split) location {
	switch len(split.Path) {
	case 0:
		return location{base: split.Base, scope: "admin", right: "write:admin"}
	case 1:
		return location{base: split.Base, scope: "orgs/" + split.Path[0], right: "write:organization"}
	default:
		return location{base: split.Base, scope: "repos/" + strings.Join(split.Path, "/"), right: "write:repository"}
	}
}

// call makes a call below the scope's "actions".
func (c *Client) call(ctx context.Context, method, path string, query url.Values, answer any) error {
	at, err := c.location.Get(ctx, c.locate)
	if err != nil {
		return err
	}
	address := rest.WithQuery(at.base+"/api/v1/"+at.scope+"/actions/"+path, query)
	err = c.caller.Call(ctx, rest.Request{Method: method, URL: address, Authorization: c.authorization}, answer)
	return c.explain(err, at)
}

// explain adds what a user can do about a refusal.
func (c *Client) explain(err error, at location) error {
	switch {
	case rest.HasStatus(err, http.StatusUnauthorized):
		return errors.Annotatef(err, "the token in credential %q is wrong, or has been deleted", c.credential)
	case rest.HasStatus(err, http.StatusForbidden):
		return errors.Annotatef(err, "the token in credential %q must be an owner's, and have the right %s", c.credential, at.right)
	case rest.HasStatus(err, http.StatusNotFound):
		return errors.Annotate(err, "there is no such organisation or repository (a user is neither), "+
			"the token cannot see it, or Gitea is older than 1.25")
	default:
		return err
	}
}

// Verify implements forge.Client.
func (c *Client) Verify(ctx context.Context) error {
	if _, err := c.fetchJobs(ctx, url.Values{"status": {statusQueued}, "page": {"1"}, "limit": {"1"}}); err != nil {
		return err
	}
	_, err := c.fetchRegistrationToken(ctx)
	return err
}

// Close implements forge.Client. Any number of clients can poll.
func (*Client) Close(context.Context) error { return nil }

// Release implements forge.Client. A queue leaves nothing at Gitea.
func (*Client) Release(context.Context) error { return nil }
