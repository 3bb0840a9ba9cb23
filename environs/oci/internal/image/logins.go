package image

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
)

// The keys of a credential: for one registry, or for any number.
const (
	registryKey = "REGISTRY"
	userKey     = "REGISTRY_USERNAME"
	passwordKey = "REGISTRY_PASSWORD"
	configKey   = "DOCKER_CONFIG_JSON"
)

// Logins are those for some registries. Any other gets what docker login has stored on this host.
type Logins map[string]Login

// A Login is that for one registry.
type Login struct {
	Auth authn.AuthConfig

	// PlainHTTP is set if the registry was named with http://, which lets the login travel unencrypted.
	PlainHTTP bool
}

// ParseLogins reads a credential.
func ParseLogins(secrets model.Secrets) (Logins, error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	if secrets[configKey] != "" && json.Unmarshal([]byte(secrets[configKey]), &config) != nil {
		return nil, errors.Errorf(`the credential's %s is not like {"auths": {...}}`, configKey)
	}
	logins := Logins{}
	for registry, login := range config.Auths {
		logins.add(registry, login)
	}
	one := []string{secrets[registryKey], secrets[userKey], secrets[passwordKey]}
	switch {
	case !slices.Contains(one, ""):
		logins.add(one[0], authn.AuthConfig{Username: one[1], Password: one[2]})
	case strings.Join(one, "") != "" || (len(secrets) > 0 && len(logins) == 0):
		// Without its registry, a password would go to whichever a base names.
		return nil, errors.Errorf("a credential for images has %s, %s and %s; or else %s", registryKey, userKey, passwordKey, configKey)
	}
	return logins, nil
}

func (l Logins) add(registry string, auth authn.AuthConfig) {
	l[canonical(registry)] = Login{Auth: auth, PlainHTTP: strings.HasPrefix(registry, "http://")}
}

func canonical(registry string) string {
	if u, err := url.Parse(registry); err == nil && u.Host != "" {
		registry = u.Host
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

func (l Logins) key() string {
	data, _ := json.Marshal(l) // strings always encode
	return string(data)
}
