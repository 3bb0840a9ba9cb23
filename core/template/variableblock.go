package template

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// variableSchema has the attributes that Croft reads in a variable block.
var variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
	{Name: "type"},
	{Name: "default"},
	{Name: "description"},
	{Name: "sensitive"},
	{Name: "ephemeral"},
}}

// A variableBlock is a variable as the module declares it, with what override files have changed.
type variableBlock struct {
	name       string
	declaredAt hcl.Range
	attributes hcl.Attributes

	// typeText is the attribute "type" as it is written, or "" if there is none.
	typeText string
}

// setAttributes takes the attributes of a block for the variable, in place of any that it has. The
// source is that of the block's file.
func (v *variableBlock) setAttributes(attributes hcl.Attributes, source []byte) error {
	maps.Copy(v.attributes, attributes)

	typeAttribute, hasType := attributes["type"]
	if !hasType {
		return nil
	}
	if !isJSONFile(typeAttribute.Range.Filename) {
		v.typeText = string(typeAttribute.Expr.Range().SliceBytes(source))
		return nil
	}

	// In JSON, a type is written inside a string.
	quoted, err := v.attributeOr("type", cty.StringVal(""))
	if err != nil {
		return err
	}
	v.typeText = quoted.AsString()
	return nil
}

// evaluate returns the variable as a parameter. It also returns the default as a value, which is
// null if the variable has no default.
func (v *variableBlock) evaluate() (Parameter, cty.Value, error) {
	parameter, err := v.parameterWithoutDefault()
	if err != nil {
		return Parameter{}, cty.NilVal, err
	}
	declaredType, err := parseType(v.typeText)
	if err != nil {
		return Parameter{}, cty.NilVal, errorAt(v.attributes["type"].Range, "%v", err)
	}
	attribute, hasDefault := v.attributes["default"]
	if !hasDefault {
		return parameter, cty.NullVal(declaredType.constraint), nil
	}

	written, err := constantValue(attribute.Expr)
	if err != nil {
		return Parameter{}, cty.NilVal, err
	}
	defaultValue, err := declaredType.convert(written)
	if err != nil {
		return Parameter{}, cty.NilVal,
			errorAt(attribute.Range, "the default of variable %q does not fit its type: %v", v.name, err)
	}
	parameter.Default, err = encodeValue(defaultValue)
	if err != nil {
		return Parameter{}, cty.NilVal, errorAt(attribute.Range, "the default of variable %q: %v", v.name, err)
	}
	return parameter, defaultValue, nil
}

func (v *variableBlock) parameterWithoutDefault() (Parameter, error) {
	description, err := v.attributeOr("description", cty.StringVal(""))
	if err != nil {
		return Parameter{}, err
	}
	sensitive, err := v.attributeOr("sensitive", cty.False)
	if err != nil {
		return Parameter{}, err
	}
	ephemeral, err := v.attributeOr("ephemeral", cty.False)
	if err != nil {
		return Parameter{}, err
	}
	return Parameter{
		Name:        v.name,
		Type:        v.typeText,
		Description: description.AsString(),

		// An ephemeral variable is one that not even the state may have, so it is as secret as any.
		Sensitive: sensitive.True() || ephemeral.True(),
	}, nil
}

// attributeOr returns the value of an attribute, or the fallback if the variable lacks the
// attribute. The value must be a constant that is not null, and is converted to the type of the
// fallback.
func (v *variableBlock) attributeOr(name string, fallback cty.Value) (cty.Value, error) {
	attribute, ok := v.attributes[name]
	if !ok {
		return fallback, nil
	}
	written, err := constantValue(attribute.Expr)
	if err != nil {
		return cty.NilVal, err
	}
	value, err := valueType{constraint: fallback.Type()}.convert(written)
	if err != nil || value.IsNull() {
		return cty.NilVal, errorAt(attribute.Range, "%s must be a %s", name, fallback.Type().FriendlyName())
	}
	return value, nil
}
