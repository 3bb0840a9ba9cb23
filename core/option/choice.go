package option

import (
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// SetChoice is the method Set of a Value that is one of a few words. It ignores case.
func SetChoice[Word ~string](field *Word, typed string, choices ...Word) error {
	word := Word(strings.ToLower(typed))
	if !slices.Contains(choices, word) {
		return errors.Errorf("%q is not one of %s", text.Line(typed), text.JoinAll(choices))
	}
	*field = word
	return nil
}
