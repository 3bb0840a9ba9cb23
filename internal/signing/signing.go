// Package signing signs the identity tokens of jobs, and writes the documents by which a cloud verifies them.
package signing

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/identity"
)

const (
	// algorithm is the one that OpenID Connect has every verifier know.
	algorithm = jose.RS256
	keyBits   = 2048

	// clockSkew is how far a verifier's clock may be behind the controller's.
	clockSkew = time.Minute
)

// A Key signs tokens.
type Key struct {
	web jose.JSONWebKey
}

// GenerateKey returns a new key, in the form in which it is stored.
func GenerateKey() ([]byte, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return x509.MarshalPKCS1PrivateKey(private), nil
}

// ParseKey reads what GenerateKey has returned.
func ParseKey(stored []byte) (Key, error) {
	private, err := x509.ParsePKCS1PrivateKey(stored)
	if err != nil {
		return Key{}, errors.Trace(err)
	}
	web := jose.JSONWebKey{Key: private, Algorithm: string(algorithm), Use: "sig"}
	thumbprint, err := web.Thumbprint(crypto.SHA256)
	if err != nil {
		return Key{}, errors.Trace(err)
	}
	web.KeyID = identity.KeyIDPrefix + base64.RawURLEncoding.EncodeToString(thumbprint)
	return Key{web: web}, nil
}

// ID returns the "kid" of the key's tokens.
func (k Key) ID() string {
	return k.web.KeyID
}

// Sign returns a token for a workload, which holds from now on.
func (k Key) Sign(issuer identity.Issuer, audience identity.Audience, workload identity.Workload, now time.Time) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: k.web}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", errors.Trace(err)
	}
	standard := jwt.Claims{
		Issuer:    string(issuer),
		Subject:   workload.Subject(),
		Audience:  jwt.Audience{string(audience)},
		IssuedAt:  jwt.NewNumericDate(now),
		NotBefore: jwt.NewNumericDate(now.Add(-clockSkew)),
		Expiry:    jwt.NewNumericDate(now.Add(identity.Lifetime)),
		ID:        rand.Text(),
	}
	token, err := jwt.Signed(signer).Claims(standard).Claims(workload).Serialize()
	return token, errors.Trace(err)
}

// KeySet returns the document with the public halves of some keys.
func KeySet(keys []Key) ([]byte, error) {
	var set jose.JSONWebKeySet
	for _, key := range keys {
		set.Keys = append(set.Keys, key.web.Public())
	}
	document, err := json.Marshal(set)
	return document, errors.Trace(err)
}

// Configuration returns the document from which a verifier learns where an issuer's keys are.
func Configuration(issuer identity.Issuer) ([]byte, error) {
	document, err := json.Marshal(struct {
		Issuer        identity.Issuer           `json:"issuer"`
		KeySet        string                    `json:"jwks_uri"`
		ResponseTypes []string                  `json:"response_types_supported"`
		SubjectTypes  []string                  `json:"subject_types_supported"`
		Algorithms    []jose.SignatureAlgorithm `json:"id_token_signing_alg_values_supported"`
		Claims        []string                  `json:"claims_supported"`
	}{
		Issuer:        issuer,
		KeySet:        string(issuer) + identity.KeySetPath,
		ResponseTypes: []string{"id_token"},
		SubjectTypes:  []string{"public"},
		Algorithms:    []jose.SignatureAlgorithm{algorithm},
		Claims:        []string{"iss", "sub", "aud", "iat", "nbf", "exp", "jti", "model", "stack", "phase", "job"},
	})
	return document, errors.Trace(err)
}
