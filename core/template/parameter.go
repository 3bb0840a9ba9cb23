package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/croftworks/croft/core/text"
)

// Parameter is a variable of a template's root module.
type Parameter struct {
	Name string `json:"name"`

	// Type is written as in the module, such as "list(string)". It is empty if the module gives
	// none.
	Type string `json:"type"`

	// Default is in JSON. It is nil for a variable that is required.
	Default json.RawMessage `json:"default,omitempty"`

	// Sensitive is set for a variable that is declared sensitive or ephemeral.
	Sensitive bool `json:"sensitive"`

	Description string `json:"description"`
}

// Read turns what a user typed into a value in JSON. As with the engines' own -var, the text is
// taken literally unless the parameter's type asks for more than a string.
//
// Read does not check that a list, a map or an object fits the type. Check does that.
func (p Parameter) Read(typed string) (json.RawMessage, error) {
	declaredType, err := parseType(p.Type)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(typed) {
		return nil, errors.Errorf("the value of variable %q is not UTF-8", p.Name)
	}

	var value json.RawMessage
	switch {
	case p.Type == "" || declaredType.constraint == cty.String:
		return json.Marshal(typed)
	case declaredType.constraint.IsPrimitiveType():
		value, err = readNumberOrBool(typed, declaredType)
	default:
		value, err = readExpression(typed, declaredType)
	}
	if err != nil {
		return nil, p.wrongTypeError(err)
	}
	return value, nil
}

func readNumberOrBool(typed string, declaredType valueType) (json.RawMessage, error) {
	value, err := declaredType.convert(cty.StringVal(typed))
	if err != nil {
		return nil, err
	}
	return encodeValue(value)
}

// readExpression reads a value for a type that is not primitive: as HCL, or else as JSON. For the
// type any, text that is neither is a string, unless it begins like a list, a map or a quoted
// string.
func readExpression(typed string, declaredType valueType) (json.RawMessage, error) {
	// Text such as ["$${a}"] is both HCL and JSON, with different values. The engines read it as
	// HCL.
	value, hclErr := evaluateToJSON(typed)
	if hclErr == nil {
		return value, nil
	}
	if json.Valid([]byte(typed)) {
		return json.RawMessage(typed), nil
	}

	takesAnyType := declaredType.constraint == cty.DynamicPseudoType
	beginsLikeExpression := strings.IndexAny(strings.TrimSpace(typed), `[{"`) == 0
	if takesAnyType && !beginsLikeExpression {
		return json.Marshal(typed)
	}
	return nil, errors.Errorf("it is neither JSON nor an HCL constant, in which strings need quotes (%v)", hclErr)
}

// evaluateToJSON returns the value of a constant that is written in HCL.
func evaluateToJSON(source string) (json.RawMessage, error) {
	expression, err := parseExpression(source)
	if err != nil {
		return nil, err
	}
	value, err := constantValue(expression)
	if err != nil {
		return nil, err
	}
	return encodeValue(value)
}

// Check refuses a value in JSON that does not fit the parameter's type.
func (p Parameter) Check(encoded json.RawMessage) error {
	declaredType, err := parseType(p.Type)
	if err != nil {
		return err
	}
	var decoded ctyjson.SimpleJSONValue
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		return p.wrongTypeError(err)
	}
	if _, err := declaredType.convert(decoded.Value); err != nil {
		return p.wrongTypeError(err)
	}
	return nil
}

// wrongTypeError returns the error for a value that does not fit. The cause may quote the value, so
// it is left out for a sensitive parameter.
func (p Parameter) wrongTypeError(cause error) error {
	message := fmt.Sprintf("variable %q needs a value of type %s", p.Name, text.Line(cmp.Or(p.Type, "any")))
	if p.Sensitive {
		return errors.New(message)
	}
	return errors.Annotate(cause, message)
}
