package image

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
)

// The keys of a credential.
const (
	// These three together give the login for one registry.
	registryKey = "REGISTRY"
	usernameKey = "REGISTRY_USERNAME"
	passwordKey = "REGISTRY_PASSWORD"

	// dockerConfigKey has the content of Docker's config.json, with logins for any number of
	// registries.
	dockerConfigKey = "DOCKER_CONFIG_JSON"
)

// Logins has the logins of a credential, by the canonical name of their registry. For any other
// registry, a pull uses what "docker login" has stored on this host.
type Logins map[string]Login

// A Login is the login for one registry. Its JSON is part of a source's key, so renaming a field
// would make every store look its images up again.
type Login struct {
	Auth authn.AuthConfig

	// PlainHTTP is set if the user has named the registry with "http://", and so allows the login
	// to be sent unencrypted.
	PlainHTTP bool
}

// ParseLogins reads a cloud's credential, which may be empty.
func ParseLogins(secrets model.Secrets) (Logins, error) {
	logins := Logins{}
	if dockerConfig := secrets[dockerConfigKey]; dockerConfig != "" {
		var config struct{ Auths map[string]authn.AuthConfig }
		if err := json.Unmarshal([]byte(dockerConfig), &config); err != nil {
			// The cause is left out, since it may quote a secret.
			return nil, errors.Errorf(`the credential's %s is not like {"auths": {...}}`, dockerConfigKey)
		}
		for registry, auth := range config.Auths {
			logins.add(registry, auth)
		}
	}

	registry := secrets[registryKey]
	auth := authn.AuthConfig{Username: secrets[usernameKey], Password: secrets[passwordKey]}
	if registry != "" && auth.Username != "" && auth.Password != "" {
		logins.add(registry, auth)
		return logins, nil
	}

	// A password without its registry would be sent to whichever registry a base names.
	hasPartOfALogin := registry != "" || auth.Username != "" || auth.Password != ""
	hasOnlyUselessKeys := len(secrets) > 0 && len(logins) == 0
	if hasPartOfALogin || hasOnlyUselessKeys {
		return nil, errors.Errorf("a credential for images has %s, %s and %s; or else %s",
			registryKey, usernameKey, passwordKey, dockerConfigKey)
	}
	return logins, nil
}

func (l Logins) add(registry string, auth authn.AuthConfig) {
	l[canonicalRegistry(registry)] = Login{Auth: auth, PlainHTTP: strings.HasPrefix(registry, "http://")}
}

// canonicalRegistry turns a registry's name or URL into the name that the registry client uses. So
// "docker.io" and "https://index.docker.io/v1/" both become "index.docker.io".
func canonicalRegistry(registry string) string {
	if asURL, err := url.Parse(registry); err == nil && asURL.Host != "" {
		registry = asURL.Host
	}
	if parsed, err := name.NewRegistry(registry); err == nil {
		return parsed.RegistryStr()
	}
	return registry
}

// Resolve implements authn.Keychain.
func (l Logins) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if login, ok := l[resource.RegistryStr()]; ok {
		return authn.FromConfig(login.Auth), nil
	}
	return authn.DefaultKeychain.Resolve(resource)
}
