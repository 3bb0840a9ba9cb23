package machine

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
)

// Spec is what a user asks of a machine.
type Spec struct {
	// Constraints are its hardware.
	Constraints constraints.Value

	// Base is its image, or "" for the default.
	Base string

	// Settings take the place of some of its cloud's.
	Settings Overrides
}

// Equal reports whether both ask for the same.
func (s Spec) Equal(other Spec) bool {
	return s.Base == other.Base && s.Constraints.String() == other.Constraints.String() && maps.Equal(s.Settings, other.Settings)
}

// Validate refuses a spec that no cloud could take.
func (s Spec) Validate() error {
	const maxSettings = 64 << 10
	if len(s.Settings.String()) > maxSettings {
		return errors.Errorf("a machine's settings have at most %d KiB", maxSettings>>10)
	}
	if s.Base == "" {
		return nil
	}
	return ValidateBase(s.Base)
}

// ValidateBase checks the name of an image, which may be a path. What it means is
// for the cloud to say.
func ValidateBase(base string) error {
	const maxBase = 400
	if base == "" || base[0] == '-' || len(base) > maxBase || text.Line(base) != base {
		return errors.Errorf("%q is not a valid base; name an image in at most %d bytes, on one line", text.Line(base), maxBase)
	}
	return nil
}

// Overrides take the place of some of the cloud's settings, for one machine.
type Overrides map[string]string

// String returns the pairs as KEY=VALUE, in the order of their keys.
func (o Overrides) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o)) {
		pairs = append(pairs, key+"="+o[key])
	}
	return strings.Join(pairs, " ")
}
