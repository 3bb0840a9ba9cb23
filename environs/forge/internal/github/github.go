// Package github is the client for GitHub's runner scale sets, on github.com and on Enterprise Server.
//
// A scale set lives in the Actions service, which has an address and tokens of its own. auth.go gets those.
// scaleset.go finds or makes the set, session.go listens to its queue, and runners.go has its runners.
package github

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

// Client implements forge.Client.
type Client struct {
	source ci.Source
	caller *rest.Caller

	// api is the URL of GitHub's REST API, and scope the path in it of the organisation, the repository or the enterprise.
	api, scope string
	login      login

	service rest.Lazy[service]

	// listenedTo is the scale set to which the client has last listened. It is nil while that may be another's,
	// whose jobs no runner of this client must take.
	listenedTo atomic.Pointer[scaleSet]

	// listener has all that only Queue, Close and Release use.
	listener listener
}

// New returns a client. It calls saveSession with what a later client needs to end this one's session.
func New(source ci.Source, page *url.URL, caller *rest.Caller, saveSession func(context.Context, string) error) (*Client, error) {
	scope, err := scopeOf(page)
	if err != nil {
		return nil, err
	}
	login, err := loginOf(source)
	if err != nil {
		return nil, err
	}
	if login.app != nil && strings.HasPrefix(scope, enterprisesPrefix) {
		return nil, errors.Errorf("an App cannot have runners for an enterprise; store a personal token as %s", rest.TokenKey)
	}
	return &Client{
		source:   source,
		caller:   caller,
		api:      apiOf(page),
		scope:    scope,
		login:    login,
		listener: listener{saveMemo: saveSession, memo: decodeMemo(source.Session), running: map[ci.RunnerName]ci.Job{}},
	}, nil
}

const enterprisesPrefix = "enterprises/"

func scopeOf(page *url.URL) (string, error) {
	path := strings.Trim(page.EscapedPath(), "/")
	owner, name, hasName := strings.Cut(path, "/")
	switch {
	case owner == "" || strings.Contains(name, "/"):
		return "", errors.New("the url is the page of an organisation, a repository or an enterprise, such as https://github.com/acme")
	case !hasName:
		return "orgs/" + owner, nil
	case strings.EqualFold(owner+"/", enterprisesPrefix):
		return enterprisesPrefix + name, nil
	case owner == "orgs":
		return "", errors.Errorf("leave orgs/ out of the url: %s://%s/%s", page.Scheme, page.Host, name)
	default:
		return "repos/" + path, nil
	}
}

func apiOf(page *url.URL) string {
	switch {
	case page.Host == "github.com" || page.Host == "www.github.com":
		return page.Scheme + "://api.github.com"
	case strings.HasSuffix(page.Host, ".ghe.com"):
		return page.Scheme + "://api." + page.Host
	default:
		return page.Scheme + "://" + page.Host + "/api/v3"
	}
}

// Verify implements forge.Client.
func (c *Client) Verify(ctx context.Context) error {
	_, _, err := c.findScaleSet(ctx)
	return err
}
