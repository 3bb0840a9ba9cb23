package model

import (
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// CloudType names a provider, such as "oci".
type CloudType string

// Settings configure a cloud. Its type says which there are.
type Settings map[string]string

// With returns the settings that hold for a machine that overrides some.
func (s Settings) With(overrides machine.Overrides) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, overrides)
	return merged
}

// Secrets are the keys of a credential. They print as a mask.
type Secrets map[string]string

var secretKeyPattern = text.Pattern(`^[A-Za-z_][A-Za-z0-9_.-]{0,127}$`)

// Validate checks that every key could be passed in an environment.
func (s Secrets) Validate() error {
	const maxSize = 96 << 10
	if len(s) == 0 {
		return errors.New("a credential needs at least one KEY=VALUE")
	}
	size := 0
	for key, value := range s {
		if !secretKeyPattern().MatchString(key) {
			// The key is not repeated: it may be a value in the wrong place.
			return errors.New("a credential's keys are letters, digits and _ . -, and begin with a letter")
		}
		if strings.ContainsRune(value, 0) || !utf8.ValidString(value) {
			return errors.Errorf("the value of %s is not text; encode it, for example with base64", key)
		}
		size += len(key) + len(value)
	}
	if size > maxSize {
		return errors.Errorf("a credential holds at most %d KiB", maxSize>>10)
	}
	return nil
}

// Values returns the secret values, so that they can be masked. It leaves out those of the
// keys that are well known to be no secrets, such as AWS_REGION.
func (s Secrets) Values() []string {
	secret, _ := s.Split(nil)
	return secret
}

// Format keeps the values out of whatever prints them by accident.
func (s Secrets) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "(%d secret keys)", len(s))
}
