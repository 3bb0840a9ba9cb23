package model

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// maxSecretsKiB limits the keys and values of one credential together.
const maxSecretsKiB = 96

var secretKeyPattern = text.Pattern(`^[A-Za-z_][A-Za-z0-9_.-]{0,127}$`)

// Secrets are the keys and values of a credential. Package fmt prints only how many there are.
type Secrets map[string]string

// Validate checks that the secrets could be passed to a program as environment variables.
func (s Secrets) Validate() error {
	if len(s) == 0 {
		return errors.New("a credential needs at least one KEY=VALUE")
	}

	size := 0
	for key, value := range s {
		if !secretKeyPattern().MatchString(key) {
			// The error does not quote the key, which may be a secret value in the wrong place.
			return errors.New("a credential's keys are letters, digits and _ . -, and begin with a letter")
		}
		if strings.ContainsRune(value, 0) || !utf8.ValidString(value) {
			return errors.Errorf("the value of %s is not text; encode it, for example with base64", key)
		}
		size += len(key) + len(value)
	}
	if size > maxSecretsKiB<<10 {
		return errors.Errorf("a credential holds at most %d KiB", maxSecretsKiB)
	}
	return nil
}

// Values returns the values that must be masked, in no order. It leaves out the value of any key
// that is well known to hold no secret, such as AWS_REGION.
func (s Secrets) Values() []string {
	secret, _ := s.Split(nil)
	return secret
}

// Split sorts the values into the ones that must be masked and the plain ones, in no order.
// A value is plain if IsPlainKey says so of its key. Marked lists the keys that a user has
// declared to be plain.
func (s Secrets) Split(marked []string) (secret, plain []string) {
	for key, value := range s {
		if IsPlainKey(key, marked) {
			plain = append(plain, value)
		} else {
			secret = append(secret, value)
		}
	}
	return secret, plain
}

// Format implements fmt.Formatter, so that a message which prints the secrets by accident shows
// none of them.
func (s Secrets) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "(%d secret keys)", len(s))
}
