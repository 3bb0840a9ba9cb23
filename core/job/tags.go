package job

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const maxTags = 32

// tagPattern matches a tag's key, and its value.
var tagPattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,62}$`)

// Tags pick the executors that may take a job.
type Tags map[string]string

// Validate refuses tags that could not be printed and typed again.
func (t Tags) Validate() error {
	if len(t) > maxTags {
		return errors.Errorf("there are more than %d tags", maxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		value := t[key]
		if !tagPattern().MatchString(key) || !tagPattern().MatchString(value) {
			return errors.Errorf("%q is not a tag; each side of the = has 1 to 63 letters, digits and _ . : / -",
				key+"="+value)
		}
	}
	return nil
}

// String lists the tags as KEY=VALUE, in the order of their keys.
func (t Tags) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(t)) {
		pairs = append(pairs, key+"="+t[key])
	}
	return strings.Join(pairs, ", ")
}
