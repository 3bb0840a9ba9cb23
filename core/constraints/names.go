package constraints

import (
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// maxNames is the most zones, or instance types, that one list may have.
const maxNames = 64

var namePattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,127}$`)

// ParseNames reads a comma-separated list of zones or of instance types. It keeps their order
// and drops repeats. The argument what is the noun for one name in an error, such as "zone".
func ParseNames(what, list string) ([]string, error) {
	var names []string
	for item := range strings.SplitSeq(list, ",") {
		name := strings.TrimSpace(item)
		if err := ValidateName(what, name); err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) > maxNames {
			return nil, errors.Errorf("a list has at most %d names", maxNames)
		}
	}
	return names, nil
}

// ValidateName checks the name of a zone or of an instance type. The argument what is the noun
// for the name in the error, such as "zone".
func ValidateName(what, name string) error {
	if !namePattern().MatchString(name) {
		return errors.Errorf("%q is not a valid %s; use up to 128 letters, digits and . _ : / @ + -", name, what)
	}
	return nil
}
