package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const (
	// ErrAway marks the errors that say nothing about the request: the forge cannot answer for now.
	ErrAway = errors.ConstError("the forge is away")

	// ErrNoForge is the error for an answer that no forge would give.
	ErrNoForge = errors.ConstError("the answer is not that of a forge's API; check the type and the url")
)

const (
	// A rate limit that names no end is taken to last for defaultLimit. None is taken to last for longer than maxLimit.
	defaultLimit = time.Minute
	maxLimit     = time.Hour
)

// Error is a forge's refusal of a request.
type Error struct {
	Status int

	// Message is the forge's own, and Exception is GitHub's name for the kind of failure. Either may be empty.
	Message   string
	Exception string
}

func (e *Error) Error() string {
	answer := strings.TrimSpace(fmt.Sprint("the forge answers ", e.Status, " ", http.StatusText(e.Status)))
	if e.Message == "" {
		return answer
	}
	return answer + ": " + e.Message
}

// Is makes a failure of the forge's own an ErrAway.
func (e *Error) Is(target error) bool {
	return target == ErrAway && e.Status >= http.StatusInternalServerError
}

// HasStatus reports whether an error is a refusal with one of some statuses.
func HasStatus(err error, statuses ...int) bool {
	refusal, isRefusal := errors.AsType[*Error](err)
	return isRefusal && slices.Contains(statuses, refusal.Status)
}

// refusalOf reads an answer that is no success. Of its body, only a forge's message is repeated, since the
// URL may be that of any server.
func (c *Caller) refusalOf(response *http.Response, body []byte) *Error {
	refusal := &Error{Status: response.StatusCode}
	if target, err := response.Location(); err == nil {
		refusal.Message = text.Line("it has moved to " + target.Scheme + "://" + target.Host + target.Path + "; change the url")
		return refusal
	}

	var described struct {
		Message     json.RawMessage `json:"message"`
		Description string          `json:"error_description"`
		Error       string          `json:"error"`
		Exception   string          `json:"typeName"`
	}
	if err := json.Unmarshal(body, &described); err != nil {
		return refusal
	}
	var message string
	if err := json.Unmarshal(described.Message, &message); err != nil {
		message = string(described.Message) // GitLab describes each bad field, in an object.
	}
	refusal.Message = text.Line(c.secrets.Mask(cmp.Or(described.Description, message, described.Error)))
	refusal.Exception = described.Exception
	return refusal
}

// unreachableError words a failure to get any answer. It leaves out the URL, which may have a token in it,
// and the local port, which would make each failure seem new.
func unreachableError(host string, err error) error {
	if failed, isOfURL := errors.AsType[*url.Error](err); isOfURL {
		err = failed.Err
	}
	if failed, isOfNetwork := errors.AsType[*net.OpError](err); isOfNetwork {
		err = failed.Err
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return errors.Errorf("cannot trust %s: %v; add its authority to the controller's host, or name that in SSL_CERT_FILE", host, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it does not answer in time")
	}
	return errors.WithType(errors.Errorf("cannot reach %s: %v", host, err), ErrAway)
}

// rateLimitOf reports whether an answer says that a rate limit is reached, and returns when that lapses.
func rateLimitOf(response *http.Response, now time.Time) (until time.Time, isLimited bool) {
	header := response.Header
	isUsedUp := header.Get("X-RateLimit-Remaining") == "0"
	// GitHub tells of its limits with 403 as well.
	isNamed := response.StatusCode == http.StatusForbidden && (isUsedUp || header.Get("Retry-After") != "")
	if response.StatusCode != http.StatusTooManyRequests && !isNamed {
		return time.Time{}, false
	}

	wait := defaultLimit
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && isUsedUp {
		wait = time.Unix(reset, 0).Sub(now)
	}
	return now.Add(min(max(wait, time.Second), maxLimit)), true
}

func rateLimitError(until time.Time) error {
	return errors.WithType(errors.Errorf("the forge's rate limit is reached, until %s", until.UTC().Format(time.RFC3339)), ErrAway)
}
