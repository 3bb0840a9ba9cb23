package template

import (
	"encoding/json"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// maxBinaryExponent limits how large, and how near to zero, a number may be. JSON has a number
// written out in full, so 1e99999999 would take a hundred megabytes.
const maxBinaryExponent = 4096

// A valueType is the parsed type of a variable.
type valueType struct {
	constraint cty.Type

	// defaults has the values of an object's optional attributes, as in optional(string, "G").
	// It is nil if there are none.
	defaults *typeexpr.Defaults
}

// parseType reads a type as a module writes it. No type at all means any.
func parseType(written string) (valueType, error) {
	// The engines still accept the bare words list and map, which the library does not.
	switch written {
	case "":
		written = "any"
	case "list", "map":
		written += "(any)"
	}

	expression, err := parseExpression(written)
	if err != nil {
		return valueType{}, err
	}
	constraint, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(expression)
	if diagnostics.HasErrors() {
		return valueType{}, firstError(diagnostics)
	}
	return valueType{constraint: constraint, defaults: defaults}, nil
}

// convert returns a value as the engines would convert it to the type, with the defaults of
// optional attributes filled in.
func (t valueType) convert(value cty.Value) (cty.Value, error) {
	if err := checkNumbers(value); err != nil {
		return cty.NilVal, err
	}
	if t.defaults != nil && !value.IsNull() {
		value = t.defaults.Apply(value)
	}
	return convert.Convert(value, t.constraint)
}

// encodeValue returns a value as plain JSON, without its type.
func encodeValue(value cty.Value) (json.RawMessage, error) {
	if err := checkNumbers(value); err != nil {
		return nil, err
	}
	return ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
}

// checkNumbers refuses a value that has a number beyond maxBinaryExponent, at any depth. It must
// come before anything that writes a number as text: encoding, and conversion to a string.
func checkNumbers(value cty.Value) error {
	for _, part := range cty.DeepValues(value) {
		if part.Type() != cty.Number || part.IsNull() {
			continue
		}
		exponent := part.AsBigFloat().MantExp(nil)
		if exponent > maxBinaryExponent || exponent < -maxBinaryExponent {
			return errors.New("a number in it is out of range")
		}
	}
	return nil
}
