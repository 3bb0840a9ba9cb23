package option

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Bool is the Value of a bool field. It takes the words that YAML has for one, in any case.
type Bool struct {
	// Of points to the field.
	Of *bool
}

// Set implements Value.
func (b Bool) Set(typed string) error {
	switch strings.ToLower(typed) {
	case "true", "yes", "on":
		*b.Of = true
	case "false", "no", "off":
		*b.Of = false
	default:
		return errors.Errorf("%q is neither true nor false", text.Line(typed))
	}
	return nil
}

// String implements Value.
func (b Bool) String() string { return strconv.FormatBool(*b.Of) }
