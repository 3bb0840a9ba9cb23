package machine

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
)

const (
	maxSettingsKiB = 64
	maxBaseBytes   = 400
)

// Spec is what a user asks of a machine.
type Spec struct {
	// Constraints describe the machine's hardware.
	Constraints constraints.Value

	// Base is the image to start, or "" for the default.
	Base string

	// Settings take the place of some of the cloud's settings.
	Settings Overrides
}

// Equal reports whether two specs ask for the same machine.
func (s Spec) Equal(other Spec) bool {
	return s.Base == other.Base &&
		s.Constraints.String() == other.Constraints.String() &&
		maps.Equal(s.Settings, other.Settings)
}

// Validate refuses a spec that no cloud could take. Constraints are checked when they are parsed.
func (s Spec) Validate() error {
	if len(s.Settings.String()) > maxSettingsKiB<<10 {
		return errors.Errorf("a machine's settings have at most %d KiB", maxSettingsKiB)
	}
	if s.Base == "" {
		return nil
	}
	return ValidateBase(s.Base)
}

// ValidateBase checks the form of an image's name, which may be a path. Only the cloud can say
// whether the image exists.
func ValidateBase(base string) error {
	// A cloud may pass the base to a program, which would take this for an option.
	if strings.HasPrefix(base, "-") {
		return errors.Errorf("%q is not a valid base; an image's name cannot begin with a dash", text.Line(base))
	}
	if base == "" || len(base) > maxBaseBytes || !text.IsLine(base) {
		return errors.Errorf("%q is not a valid base; name an image in at most %d bytes, on one line",
			text.Line(base), maxBaseBytes)
	}
	return nil
}

// Overrides is the type of a Spec's Settings. Each key is the name of a setting of the cloud.
type Overrides map[string]string

// String returns the overrides as KEY=VALUE pairs, in the order of their keys.
func (o Overrides) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o)) {
		pairs = append(pairs, key+"="+o[key])
	}
	return strings.Join(pairs, " ")
}
