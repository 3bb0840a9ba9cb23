// Package identity has what Croft vouches for when a job proves to a cloud who it is: the claims of a
// job's token, the issuer and the audience that they name, and how long a token holds.
//
// Begin with [Workload]. It is not offered to other programs.
package identity

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const (
	// Lifetime is how long a token holds.
	Lifetime = 30 * time.Minute

	// RenewalInterval is how often a job gets a new token. The rest of Lifetime is for a controller that is away.
	RenewalInterval = 5 * time.Minute
)

// Phase says whether a job has been allowed to change its stack.
type Phase string

// The phases. A job that applies is in the phase Plan too, until the controller lets it begin.
const (
	Plan  Phase = "plan"
	Apply Phase = "apply"
)

// A Workload is the job that a token is for. Its JSON has the claims that are Croft's own.
type Workload struct {
	Model string `json:"model"`
	Stack string `json:"stack"`
	Phase Phase  `json:"phase"`
	Job   string `json:"job"`
}

// Subject returns the claim "sub". No model or stack has a colon in its name, so two workloads never share one by chance.
func (w Workload) Subject() string {
	return fmt.Sprintf("model:%s:stack:%s:phase:%s", w.Model, w.Stack, w.Phase)
}

// Audience is who a stack's tokens are meant for, such as "sts.amazonaws.com". It is empty for a stack that gets none.
type Audience string

var audienceForm = text.Pattern(`^[!-~]{0,255}$`)

// Set makes an Audience an option.Value.
func (a *Audience) Set(typed string) error {
	if typed == "true" || typed == "false" {
		return errors.New(`it is no switch; give an audience such as sts.amazonaws.com, or "" for none`)
	}
	if !audienceForm().MatchString(typed) {
		return errors.Errorf("%q is not an audience, such as sts.amazonaws.com; use at most 255 characters of ASCII, and no space",
			text.Line(typed))
	}
	*a = Audience(typed)
	return nil
}

func (a Audience) String() string { return string(a) }

// Issuer is the URL below which those who verify a token find the keys. It has no slash at its end.
type Issuer string

// The paths of the two documents that an issuer publishes.
const (
	ConfigurationPath = "/.well-known/openid-configuration"
	KeySetPath        = "/.well-known/jwks.json"
)

// ParseIssuer refuses a URL that OpenID Connect does not allow as an issuer.
func ParseIssuer(typed string) (Issuer, error) {
	parsed, err := url.Parse(typed)
	isSecure := err == nil && strings.HasPrefix(typed, "https://") && parsed.Hostname() != ""
	if !isSecure || parsed.User != nil || strings.ContainsAny(typed, "?# ") {
		return "", errors.New("an issuer is a URL such as https://croft.example.com, with no user, query or fragment")
	}
	return Issuer(strings.TrimRight(typed, "/")), nil
}

// KeyIDPrefix begins the id of every key, so that Croft's tokens can be told from all others.
const KeyIDPrefix = "croft-"

// tokenForm matches a JSON Web Token whose header begins with {"alg":"RS256","kid":"croft.
var tokenForm = text.Pattern(`eyJhbGciOiJSUzI1NiIsImtpZCI6ImNyb2Z0[\w-]+\.[\w-]+\.[\w-]+`)

// WithoutTokens masks each token in a text. Tokens are known by their form, since a job gets new ones as it runs.
func WithoutTokens(printed string) string {
	return tokenForm().ReplaceAllString(printed, "***")
}
