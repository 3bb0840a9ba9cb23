package option

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Int is the Value of an int field that has a range.
type Int struct {
	// Of points to the field.
	Of *int

	// Least and Most are the ends of the range, and are both allowed.
	Least, Most int
}

// Set implements Value.
func (i Int) Set(typed string) error {
	number, err := strconv.Atoi(strings.TrimSpace(typed))
	if err != nil || number < i.Least || number > i.Most {
		return errors.Errorf("%q is not a whole number from %d to %d", text.Line(typed), i.Least, i.Most)
	}
	*i.Of = number
	return nil
}

// String implements Value.
func (i Int) String() string { return strconv.Itoa(*i.Of) }
