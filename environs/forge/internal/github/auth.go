package github

import (
	"context"
	"crypto/rsa"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
	"github.com/croftworks/croft/internal/backoff"
)

// The keys of an App's credential.
const (
	appIDKey          = "GITHUB_APP_ID"
	installationIDKey = "GITHUB_INSTALLATION_ID"
	privateKeyKey     = "GITHUB_PRIVATE_KEY"
)

const (
	apiVersion = "6.0-preview"

	// renewalMargin is how long before its end a token is replaced.
	renewalMargin = time.Minute

	// tradeTries is how often a new registration token is offered. GitHub may refuse it for its first moments.
	tradeTries = 6
)

// A login is either a personal token, or an App.
type login struct {
	token string
	app   *app
}

type app struct {
	id           string
	installation string
	key          *rsa.PrivateKey
}

func loginOf(source ci.Source) (login, error) {
	value := func(key string) string { return strings.TrimSpace(source.Secrets[key]) }
	name := source.Forge.Credential
	hasToken := value(rest.TokenKey) != ""
	hasApp := value(appIDKey) != "" && value(installationIDKey) != "" && value(privateKeyKey) != ""
	if hasToken == hasApp {
		return login{}, errors.Errorf("credential %q must have either %s, or all of %s, %s and %s",
			name, rest.TokenKey, appIDKey, installationIDKey, privateKeyKey)
	}
	if hasToken {
		return login{token: value(rest.TokenKey)}, nil
	}

	if _, err := strconv.ParseUint(value(installationIDKey), 10, 64); err != nil {
		return login{}, errors.Errorf("%s in credential %q is not a number", installationIDKey, name)
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(value(privateKeyKey)))
	if err != nil {
		return login{}, errors.Errorf("%s in credential %q is not the whole text of an App's .pem file", privateKeyKey, name)
	}
	return login{app: &app{id: value(appIDKey), installation: value(installationIDKey), key: key}}, nil
}

// A tokenAnswer is the answer of each call that trades one token for the next.
type tokenAnswer struct {
	Token string `json:"token"`
	URL   string `json:"url"`
}

func (c *Client) trade(ctx context.Context, path, authorization string, body any) (tokenAnswer, error) {
	var answer tokenAnswer
	request := rest.Request{Method: http.MethodPost, URL: c.api + path, Authorization: authorization, Body: body}
	if err := c.caller.Call(ctx, request, &answer); err != nil {
		return tokenAnswer{}, err
	}
	if answer.Token == "" {
		return tokenAnswer{}, rest.ErrNoForge
	}
	return answer, nil
}

// apiToken returns a token for the REST API.
func (c *Client) apiToken(ctx context.Context) (string, error) {
	app := c.login.app
	if app == nil {
		return c.login.token, nil
	}

	// GitHub's clock may be behind, and it takes no token that lasts for more than ten minutes.
	issued := time.Now().Add(-time.Minute)
	claims := jwt.RegisteredClaims{
		Issuer:    app.id,
		IssuedAt:  jwt.NewNumericDate(issued),
		ExpiresAt: jwt.NewNumericDate(issued.Add(9 * time.Minute)),
	}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(app.key)
	if err != nil {
		return "", errors.Trace(err)
	}
	answer, err := c.trade(ctx, "/app/installations/"+app.installation+"/access_tokens", "Bearer "+signed, nil)
	switch {
	case rest.HasStatus(err, http.StatusUnauthorized):
		return "", errors.Annotatef(err, "%s or %s is wrong, or the controller's clock is", appIDKey, privateKeyKey)
	case rest.HasStatus(err, http.StatusNotFound):
		return "", errors.Annotatef(err, "the App has no such %s", installationIDKey)
	default:
		return answer.Token, err
	}
}

func (c *Client) registrationToken(ctx context.Context) (string, error) {
	token, err := c.apiToken(ctx)
	if err != nil {
		return "", err
	}
	answer, err := c.trade(ctx, "/"+c.scope+"/actions/runners/registration-token", "Bearer "+token, nil)
	switch {
	case rest.HasStatus(err, http.StatusUnauthorized):
		return "", errors.Annotatef(err, "the token in credential %q is wrong, or has expired", c.source.Forge.Credential)
	case rest.HasStatus(err, http.StatusForbidden):
		return "", errors.Annotatef(err, "the credential needs %s", c.neededRight())
	case rest.HasStatus(err, http.StatusNotFound):
		return "", errors.Annotatef(err, "there is no such organisation or repository, or the credential lacks %s", c.neededRight())
	default:
		return answer.Token, err
	}
}

func (c *Client) neededRight() string {
	switch kind, _, _ := strings.Cut(c.scope, "/"); kind {
	case "orgs":
		return "the right to write the organisation's self-hosted runners, or the scope admin:org"
	case "repos":
		return "the right to write the repository's administration, or the scope repo"
	default:
		return "the scope manage_runners:enterprise"
	}
}

// A service is the address of the Actions service, with a token to administer it.
type service struct {
	url     string
	token   string
	expires time.Time
}

func (c *Client) logInToService(ctx context.Context) (service, error) {
	registrationToken, err := c.registrationToken(ctx)
	if err != nil {
		return service{}, err
	}
	type request struct {
		URL   string `json:"url"`
		Event string `json:"runner_event"`
	}
	body := request{URL: c.source.Forge.URL, Event: "register"}

	var answer tokenAnswer
	pause := backoff.Redial()
	for try := 1; ; try++ {
		answer, err = c.trade(ctx, "/actions/runner-registration", "RemoteAuth "+registrationToken, body)
		isRefused := rest.HasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
		if !isRefused || try == tradeTries || !pause.Wait(ctx) {
			break
		}
	}
	if err != nil {
		return service{}, errors.Annotate(err, "cannot log in to GitHub Actions")
	}

	var claims jwt.RegisteredClaims
	_, _, err = jwt.NewParser().ParseUnverified(answer.Token, &claims)
	if err != nil || claims.ExpiresAt == nil || answer.URL == "" {
		return service{}, rest.ErrNoForge
	}
	return service{url: strings.TrimRight(answer.URL, "/"), token: answer.Token, expires: claims.ExpiresAt.Time}, nil
}

// currentService returns the service with a token that will last for a call.
func (c *Client) currentService(ctx context.Context) (service, error) {
	current, err := c.service.Get(ctx, c.logInToService)
	if err != nil || time.Until(current.expires) > renewalMargin {
		return current, err
	}
	c.service.Forget()
	return c.service.Get(ctx, c.logInToService)
}

func (s service) urlOf(path string) string {
	return rest.WithQuery(s.url+"/_apis/"+path, url.Values{"api-version": {apiVersion}})
}

// callService makes a call to the Actions service. If that refuses the token, the next call has a new one.
func (c *Client) callService(ctx context.Context, method, path string, body, answer any) error {
	current, err := c.currentService(ctx)
	if err != nil {
		// The cause is not wrapped, so that no caller takes its status for that of the call.
		return hideStatus(err)
	}
	request := rest.Request{Method: method, URL: current.urlOf(path), Authorization: "Bearer " + current.token, Body: body}
	err = c.caller.Call(ctx, request, answer)
	if rest.HasStatus(err, http.StatusUnauthorized) {
		c.service.Forget()
	}
	return err
}

func hideStatus(err error) error {
	if errors.Is(err, rest.ErrAway) {
		return errors.WithType(errors.New(err.Error()), rest.ErrAway)
	}
	return errors.New(err.Error())
}

// isException reports whether an error is the service's refusal with a name.
func isException(err error, name string) bool {
	refusal, isRefusal := errors.AsType[*rest.Error](err)
	return isRefusal && strings.Contains(refusal.Exception, name)
}

// A list is how the service answers with several things.
type list[T any] struct {
	Value []T `json:"value"`
}
