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
	tokenAlphabet = "0123456789abcdefghijklmnopqrstuv"
	tokenLength   = 26
)

var tokenEncoding = base32.NewEncoding(tokenAlphabet).WithPadding(base32.NoPadding)

// NewToken returns a token that no one has used. Tokens sort by age, which
// keeps inserts at one end of a database index.
func NewToken() Token {
	id := uuid.Must(uuid.NewV7())
	return Token(tokenEncoding.EncodeToString(id[:]))
}

// Valid reports whether t has the form of a token.
func (t Token) Valid() bool {
	return len(t) == tokenLength && strings.Trim(string(t), tokenAlphabet) == ""
}
