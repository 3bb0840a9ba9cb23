package access

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const (
	// DefaultLoginLifetime is how long a login lasts, unless an admin has chosen otherwise.
	DefaultLoginLifetime = 12 * time.Hour
	maxLoginLifetime     = 90 * 24 * time.Hour

	// DefaultGroupsClaim is the claim in which most providers list a person's groups.
	DefaultGroupsClaim = "groups"

	// ClientSecretKey is the key of the credential that has the client's secret.
	ClientSecretKey = "CLIENT_SECRET"

	maxGrants = 200
)

// SSO is how people sign in through a provider of OpenID Connect. It is stored as JSON.
type SSO struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"client_id"`

	// Credential names the credential that has the client's secret.
	Credential string `json:"credential"`

	Grants      []Grant `json:"grants"`
	GroupsClaim string  `json:"groups_claim"`

	Lifetime time.Duration `json:"lifetime"`

	// URL is where people's browsers reach the controllers. If it is empty, it follows from their addresses.
	URL string `json:"url,omitempty"`
}

// Validate refuses settings with which nobody could sign in, or not safely.
func (s SSO) Validate() error {
	if err := checkSecureURL("the issuer", s.Issuer); err != nil {
		return err
	}
	switch {
	case s.ClientID == "" || !text.IsLine(s.ClientID):
		return errors.New("the client id is one line, and not empty")
	case s.Credential == "":
		return errors.New("single sign-on needs a credential with the client's secret")
	case len(s.Grants) == 0 || len(s.Grants) > maxGrants:
		return errors.Errorf("single sign-on has from 1 to %d grants", maxGrants)
	case s.Lifetime < time.Second || s.Lifetime > maxLoginLifetime:
		return errors.Errorf("a login lasts from 1s to %s", option.FormatDuration(maxLoginLifetime))
	}
	for _, grant := range s.Grants {
		if err := grant.validate(); err != nil {
			return err
		}
	}

	if s.URL == "" {
		return nil
	}
	if err := checkSecureURL("the controller's URL", s.URL); err != nil {
		return err
	}
	if strings.Count(s.URL, "/") > len("//") {
		return errors.New("the controller's URL has no path")
	}
	return nil
}

// loopbackHost matches the hosts that can only be this one.
var loopbackHost = text.Pattern(`^(localhost|::1|127(\.\d{1,3}){3})$`)

// checkSecureURL refuses a URL by which secrets would cross a network in the clear.
func checkSecureURL(what, typed string) error {
	parsed, err := url.Parse(typed)
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.Errorf("%s is a URL such as https://id.example.com, without a user or a query", what)
	}
	if parsed.Scheme == "https" || (parsed.Scheme == "http" && loopbackHost().MatchString(parsed.Hostname())) {
		return nil
	}
	return errors.Errorf("%s begins with https://, unless it is on loopback", what)
}

// GrantsOf returns the grants of a person who is in some groups.
func (s SSO) GrantsOf(groups []string) []Grant {
	return slices.DeleteFunc(slices.Clone(s.Grants), func(grant Grant) bool { return !slices.Contains(groups, grant.Group) })
}

// StillGives reports whether each of the grants that a login was made with is among the settings'.
func (s SSO) StillGives(grants []Grant) bool {
	for _, held := range grants {
		if !slices.ContainsFunc(s.Grants, func(given Grant) bool { return given.String() == held.String() }) {
			return false
		}
	}
	return true
}

// ClientSecret returns the value of a credential's ClientSecretKey, or of its only key.
func (s SSO) ClientSecret(secrets model.Secrets) (string, error) {
	if secret, hasKey := secrets[ClientSecretKey]; hasKey {
		return secret, nil
	}
	if len(secrets) == 1 {
		return slices.Collect(maps.Values(secrets))[0], nil
	}
	return "", errors.Errorf("credential %q has no key %s", s.Credential, ClientSecretKey)
}
