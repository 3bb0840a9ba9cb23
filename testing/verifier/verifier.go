// Package verifier checks the identity tokens of jobs as a cloud would. It shares no library with the code that signs them.
package verifier

import (
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"math/big"

	"github.com/golang-jwt/jwt/v5"
	"github.com/juju/errors"
)

// Claims are those of a token that has been verified.
type Claims struct {
	jwt.RegisteredClaims
	Model string `json:"model"`
	Stack string `json:"stack"`
	Phase string `json:"phase"`
	Job   string `json:"job"`
}

// A publicKey is one entry of a key set.
type publicKey struct {
	ID       string `json:"kid"`
	Modulus  string `json:"n"`
	Exponent string `json:"e"`
}

// Verify returns the claims of a token that one of a set's keys has signed, and that holds now for an issuer and an audience.
func Verify(token string, keySet []byte, issuer, audience string) (Claims, error) {
	var published struct{ Keys []publicKey }
	if err := json.Unmarshal(keySet, &published); err != nil {
		return Claims{}, err
	}
	findKey := func(parsed *jwt.Token) (any, error) {
		for _, key := range published.Keys {
			if key.ID == parsed.Header["kid"] {
				return key.decode()
			}
		}
		return nil, errors.New("its key is not published")
	}

	var claims Claims
	_, err := jwt.ParseWithClaims(token, &claims, findKey,
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(issuer), jwt.WithAudience(audience), jwt.WithExpirationRequired())
	return claims, err
}

func (k publicKey) decode() (*rsa.PublicKey, error) {
	modulus, err := base64.RawURLEncoding.DecodeString(k.Modulus)
	if err != nil {
		return nil, err
	}
	exponent, err := base64.RawURLEncoding.DecodeString(k.Exponent)
	if err != nil {
		return nil, err
	}
	return &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: int(new(big.Int).SetBytes(exponent).Int64())}, nil
}
