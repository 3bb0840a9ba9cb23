// Package rest makes the HTTP calls of the forges' clients, and turns their failures into errors that a user
// can act on. Begin with [Caller.Call].
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"golang.org/x/text/encoding/unicode"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

const (
	// Timeout is how long an ordinary call may take.
	Timeout = 30 * time.Second

	maxAnswerSize = 32 << 20
)

// A Caller makes the calls of one client. After the forge has said that a rate limit is reached, it makes
// none until that has lapsed.
type Caller struct {
	client  *http.Client
	secrets text.Masker

	// limitedUntil is nil until the forge has named a rate limit.
	limitedUntil atomic.Pointer[time.Time]
}

// NewCaller returns a caller whose errors have none of the secrets. The transport may be nil.
func NewCaller(transport http.RoundTripper, secrets model.Secrets) *Caller {
	// A redirect would turn a POST into a GET, and could take the token to another server.
	refuseRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Caller{
		client:  &http.Client{Transport: transport, CheckRedirect: refuseRedirect},
		secrets: text.NewMasker(slices.Collect(maps.Values(secrets))...),
	}
}

// A Request is one call.
type Request struct {
	Method string
	URL    string

	// Authorization is the value of that header, and Header has any others.
	Authorization string
	Header        map[string]string

	// Body is sent as JSON, unless it is nil.
	Body any

	// Timeout is 0 for the usual one.
	Timeout time.Duration
}

// Call makes a request, and decodes the JSON of its answer, unless answer is nil. If the forge refuses the
// request, the error is an *Error.
func (c *Caller) Call(ctx context.Context, request Request, answer any) error {
	_, body, err := c.Exchange(ctx, request)
	if err != nil || answer == nil {
		return err
	}
	return Decode(body, answer)
}

// Decode reads the JSON of an answer.
func Decode(body []byte, answer any) error {
	if err := json.Unmarshal(body, answer); err != nil {
		return ErrNoForge
	}
	return nil
}

// Exchange makes a request, and returns the status and the body of an answer that is a success.
func (c *Caller) Exchange(ctx context.Context, request Request) (status int, body []byte, _ error) {
	if until := c.limitedUntil.Load(); until != nil && time.Now().Before(*until) {
		return 0, nil, rateLimitError(*until)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(request.Timeout, Timeout))
	defer cancel()

	prepared, err := request.prepare(ctx)
	if err != nil {
		return 0, nil, err
	}
	response, err := c.client.Do(prepared)
	if err != nil {
		return 0, nil, unreachableError(prepared.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()

	// GitHub begins some answers with a byte order mark.
	body, err = io.ReadAll(unicode.UTF8BOM.NewDecoder().Reader(io.LimitReader(response.Body, maxAnswerSize)))
	if err != nil {
		return 0, nil, unreachableError(prepared.URL.Host, err)
	}
	if until, isLimited := rateLimitOf(response, time.Now()); isLimited {
		c.limitedUntil.Store(&until)
		return 0, nil, rateLimitError(until)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, nil, c.refusalOf(response, body)
	}
	return response.StatusCode, body, nil
}

func (r Request) prepare(ctx context.Context) (*http.Request, error) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = json.Marshal(r.Body)
		if err != nil {
			return nil, errors.Trace(err)
		}
	}
	prepared, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil {
		// The cause would repeat the URL, which may have a token in it.
		return nil, errors.New("the forge has named an address that is no URL")
	}

	prepared.Header.Set("User-Agent", "croft")
	prepared.Header.Set("Accept", "application/json")
	prepared.Header.Set("Content-Type", "application/json")
	if r.Authorization != "" {
		prepared.Header.Set("Authorization", r.Authorization)
	}
	for name, value := range r.Header {
		prepared.Header.Set(name, value)
	}
	return prepared, nil
}

// WithQuery returns a URL with more parameters.
func WithQuery(address string, parameters url.Values) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address // The call fails, and says why.
	}
	query := parsed.Query()
	maps.Copy(query, parameters)
	parsed.RawQuery = query.Encode()
	return parsed.String()
}
