package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/croftworks/croft/core/text"
)

// Parameter is a variable of a template's root module.
type Parameter struct {
	Name string `json:"name"`

	// Type is written as in the module, and empty if that gives none.
	Type string `json:"type"`

	// Default is nil for a variable that is required.
	Default     json.RawMessage `json:"default,omitempty"`
	Sensitive   bool            `json:"sensitive"`
	Description string          `json:"description"`
}

// Values are the values of variables, each in JSON.
type Values map[string]json.RawMessage

func (p Parameter) constraint() (cty.Type, *typeexpr.Defaults, error) {
	source := cmp.Or(p.Type, "any")
	if source == "list" || source == "map" {
		source += "(any)"
	}
	expression, err := parseExpression(source)
	if err != nil {
		return cty.NilType, nil, err
	}
	wanted, defaults, problems := typeexpr.TypeConstraintWithDefaults(expression)
	return wanted, defaults, located(problems)
}

// Parameter returns the parameter of that name.
func (m Module) Parameter(name string) (Parameter, error) {
	names := make([]string, len(m.Parameters))
	for i, p := range m.Parameters {
		if p.Name == name {
			return p, nil
		}
		names[i] = p.Name
	}
	if name == UserDataVariable {
		return Parameter{}, errors.Errorf("variable %s is set by Croft", name)
	}
	return Parameter{}, errors.Errorf("the template has no variable %q; %s", name, text.Suggest(name, names))
}

// Read turns what a user typed into a value. As with the engine's own -var, it is
// taken literally unless the type asks for more. Then it is HCL, or else JSON.
func (p Parameter) Read(typed string) (json.RawMessage, error) {
	wanted, _, err := p.constraint()
	switch {
	case err != nil:
		return nil, err
	case !utf8.ValidString(typed):
		return nil, errors.Errorf("the value of variable %q is not UTF-8", p.Name)
	case p.Type == "" || wanted == cty.String:
		return json.Marshal(typed)
	case wanted.IsPrimitiveType():
		value, err := fit(cty.StringVal(typed), wanted, nil)
		if err != nil {
			return nil, p.misfit(err)
		}
		encoded, err := encode(value)
		return encoded, p.misfit(err)
	}
	// Text such as ["$${a}"] is both, with different values. The engine reads it as HCL.
	value, err := evaluate(typed)
	if err != nil && json.Valid([]byte(typed)) {
		return json.RawMessage(typed), nil
	}
	if err != nil && wanted == cty.DynamicPseudoType && strings.IndexAny(strings.TrimSpace(typed), `[{"`) != 0 {
		return json.Marshal(typed)
	}
	if err != nil {
		return nil, p.misfit(errors.Errorf("it is neither JSON nor an HCL constant, in which strings need quotes (%v)", err))
	}
	return value, nil
}

func evaluate(source string) (json.RawMessage, error) {
	expression, err := parseExpression(source)
	if err != nil {
		return nil, err
	}
	value, problems := expression.Value(nil)
	if problems.HasErrors() {
		return nil, located(problems)
	}
	return encode(value)
}

// Check refuses a value that does not fit the parameter's type.
func (p Parameter) Check(encoded json.RawMessage) error {
	wanted, defaults, err := p.constraint()
	if err != nil {
		return err
	}
	var value ctyjson.SimpleJSONValue
	if err = json.Unmarshal(encoded, &value); err == nil {
		_, err = fit(value.Value, wanted, defaults)
	}
	return p.misfit(err)
}

// misfit words an error, if there is one. The cause may quote the value.
func (p Parameter) misfit(cause error) error {
	if cause == nil {
		return nil
	}
	message := fmt.Sprintf("variable %q needs a value of type %s", p.Name, text.Line(cmp.Or(p.Type, "any")))
	if p.Sensitive {
		return errors.New(message)
	}
	return errors.Annotate(cause, message)
}

func fit(value cty.Value, wanted cty.Type, defaults *typeexpr.Defaults) (cty.Value, error) {
	if err := checkNumbers(value); err != nil {
		return cty.NilVal, err
	}
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	return convert.Convert(value, wanted)
}

func encode(value cty.Value) (json.RawMessage, error) {
	if err := checkNumbers(value); err != nil {
		return nil, err
	}
	return ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
}

// checkNumbers refuses one such as 1e99999999, which would be written out in full.
func checkNumbers(value cty.Value) error {
	const maxExponent = 4096
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.Number && !part.IsNull() {
			if exponent := part.AsBigFloat().MantExp(nil); max(exponent, -exponent) > maxExponent {
				return errors.New("a number in it is out of range")
			}
		}
	}
	return nil
}

// ParseValues reads a file of variables, in HCL or in JSON. Name is for errors.
func ParseValues(name string, data []byte) (Values, error) {
	source, err := text.DecodeKeepingLineEndings(data)
	if err != nil {
		return nil, errors.Annotate(err, name)
	}
	isJSON := strings.HasSuffix(name, ".json") || strings.HasPrefix(strings.TrimSpace(source), "{")
	body, err := parse(name, []byte(source), isJSON)
	if err != nil {
		return nil, err
	}
	attributes, problems := body.JustAttributes()
	if problems.HasErrors() {
		return nil, located(problems)
	}
	values := Values{}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		value, problems := attributes[key].Expr.Value(nil)
		if problems.HasErrors() {
			return nil, located(problems)
		}
		if values[key], err = encode(value); err != nil {
			return nil, errorAt(attributes[key].Range, "the value of %s: %v", key, err)
		}
	}
	return values, nil
}
