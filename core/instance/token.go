package instance

import (
	"encoding/base32"
	"strings"

	"github.com/google/uuid"
)

// Token names one attempt to start an instance. It is 26 lower-case letters and
// digits, so it fits in a host name. It is not a secret.
type Token string

const (
	// tokenAlphabet is in ascending order, so that tokens sort as the UUIDs that they encode do.
	tokenAlphabet = "0123456789abcdefghijklmnopqrstuv"

	// tokenLength is the length of a UUID's 16 bytes in base32.
	tokenLength = 26
)

var tokenEncoding = base32.NewEncoding(tokenAlphabet).WithPadding(base32.NoPadding)

// NewToken returns a token that no one has used. Tokens sort by age, which
// keeps inserts at one end of a database index.
func NewToken() Token {
	id := uuid.Must(uuid.NewV7())
	return Token(tokenEncoding.EncodeToString(id[:]))
}

// Valid reports whether the token has the form that NewToken gives.
func (t Token) Valid() bool {
	inAlphabet := strings.Trim(string(t), tokenAlphabet) == ""
	return inAlphabet && len(t) == tokenLength
}
