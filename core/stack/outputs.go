package stack

import (
	"bytes"

	"github.com/croftworks/croft/core/text"
)

// OutputForm says how much of an output its reader gets.
type OutputForm int

const (
	// Listed hides a sensitive output, and masks the secrets in any other.
	Listed OutputForm = iota

	// WholeOrHidden is for a reader who asks for a value by name, and may not see secrets. A script
	// would go on with a masked value as if it were true, so an output with a secret in it is hidden.
	WholeOrHidden

	// Revealed gives every value as it is.
	Revealed
)

// In returns the output in a form. A value that is hidden is nil. In every form, an output
// that has a secret in it counts as sensitive.
func (o Output) In(form OutputForm, masker text.Masker) Output {
	masked := o.Masked(masker)
	switch {
	case form == Revealed:
		return Output{Value: o.Value, Sensitive: masked.Sensitive}
	case o.Sensitive, form == WholeOrHidden && !bytes.Equal(masked.Value, o.Value):
		return Output{Sensitive: true}
	}
	return masked
}
