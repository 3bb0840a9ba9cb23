package inventory

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

var namePattern = text.Pattern(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// ValidateName checks the name of a model, cloud, credential or pool. The noun, such as "pool",
// is for the error's message.
func ValidateName(noun, name string) error {
	if !namePattern().MatchString(name) {
		return errors.Errorf("%q is not a valid %s name; "+
			"begin with a letter, and use at most 32 letters, digits, - and _", name, noun)
	}
	return nil
}
