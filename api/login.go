package api

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/internal/transport"
)

// Login is all that a client needs: where the controller is, how to know it, and
// the secret that the controller knows the client by.
type Login struct {
	// Addresses are HOST:PORT pairs, to be tried in order.
	Addresses []string `json:"addresses"`

	// CAFingerprint is the SHA-256 of the controller's certificate authority.
	CAFingerprint string `json:"ca"`

	// Secret is the bearer token of every call.
	Secret string `json:"secret"`
}

// Encode returns the login as one word, which is a secret.
func (l Login) Encode() string {
	data, _ := json.Marshal(l) //nolint:gosec // strings always encode, and the secret is the point
	return transport.LoginPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseLogin reads what Encode returned.
func ParseLogin(s string) (Login, error) {
	// The error gives no cause, since a cause could quote a part of the secret.
	malformed := errors.Errorf("this is not a whole login; one is a single word that begins %s", transport.LoginPrefix)

	encoded, hasPrefix := strings.CutPrefix(strings.TrimSpace(s), transport.LoginPrefix)
	if !hasPrefix {
		return Login{}, malformed
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return Login{}, malformed
	}
	var login Login
	if err := json.Unmarshal(data, &login); err != nil {
		return Login{}, malformed
	}
	if len(login.Addresses) == 0 || login.CAFingerprint == "" || login.Secret == "" {
		return Login{}, malformed
	}
	return login, nil
}
