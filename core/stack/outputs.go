package stack

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/text"
)

// Output is an output of the root module.
type Output struct {
	// Value is in JSON. It is nil if it is hidden from the reader.
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive"`

	// Type is the engine's account of the value's type, in JSON.
	Type json.RawMessage `json:"type,omitempty"`
}

// OutputForm says how much of an output its reader gets.
type OutputForm int

const (
	// Listed is for a list of outputs. It hides a sensitive output, and masks the secrets in any
	// other.
	Listed OutputForm = iota

	// WholeOrHidden is for a reader who asks for one value by name, and may not see secrets. A
	// script would go on with a masked value as if it were true, so an output with a secret in it
	// is hidden.
	WholeOrHidden

	// Revealed gives every value as it is.
	Revealed
)

// In returns the output in one of the forms. In every form, an output that has one of the masker's
// secrets in it counts as sensitive, whatever the module says.
func (o Output) In(form OutputForm, masker text.Masker) Output {
	masked := o.Masked(masker)
	hasSecret := !bytes.Equal(masked.Value, o.Value)
	hidden := Output{Sensitive: true}

	switch {
	case form == Revealed:
		return Output{Value: o.Value, Type: o.Type, Sensitive: masked.Sensitive}
	case o.Sensitive:
		return hidden
	case form == WholeOrHidden && hasSecret:
		return hidden
	default:
		return masked
	}
}

// jsonScalar matches each string, keys included, and each number in a text of JSON.
var jsonScalar = text.Pattern(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// Masked returns the output with its secrets hidden. If it had any, the result is sensitive. The
// value stays valid JSON of the same shape, since each string and each number is masked by itself.
func (o Output) Masked(masker text.Masker) Output {
	sensitive := o.Sensitive
	value := jsonScalar().ReplaceAllFunc(o.Value, func(scalar []byte) []byte {
		masked, hasSecret := maskScalar(scalar, masker)
		if !hasSecret {
			return scalar
		}
		sensitive = true
		encoded, _ := json.Marshal(masked) // A string always encodes.
		return encoded
	})
	return Output{Value: value, Type: o.Type, Sensitive: sensitive}
}

// maskScalar masks one string or one number of JSON. If hasSecret is true, masked is the text of a
// string to put in its place.
func maskScalar(scalar []byte, masker text.Masker) (masked string, hasSecret bool) {
	var content string
	if err := json.Unmarshal(scalar, &content); err == nil {
		masked = masker.Mask(identity.WithoutTokens(content))
		return masked, masked != content
	}

	// A number is a secret only as a whole. Its digits may well contain a secret by chance.
	masked = masker.Mask(string(scalar))
	isAllHidden := strings.Trim(masked, "*") == ""
	return masked, isAllHidden
}
