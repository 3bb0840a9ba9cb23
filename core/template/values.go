package template

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Values are the values of variables by name, each in JSON.
type Values map[string]json.RawMessage

// ParseValues reads a file of variables, in HCL or in JSON. An error begins with the file's name.
func ParseValues(name string, data []byte) (Values, error) {
	body, err := parseVariablesFile(name, data)
	if err != nil {
		return nil, err
	}
	attributes, diagnostics := body.JustAttributes()
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}

	values := Values{}
	for _, variable := range slices.Sorted(maps.Keys(attributes)) {
		attribute := attributes[variable]
		value, err := constantValue(attribute.Expr)
		if err != nil {
			return nil, err
		}
		encoded, err := encodeValue(value)
		if err != nil {
			return nil, errorAt(attribute.Range, "the value of %s: %v", variable, err)
		}
		values[variable] = encoded
	}
	return values, nil
}

// ParseConstant reads the value of one variable, which is written in HCL. The error does not quote the value.
func ParseConstant(variable, source string) (json.RawMessage, error) {
	value, err := evaluateToJSON(source)
	if err != nil {
		return nil, errors.Errorf("the value of variable %q is not a constant in HCL, in which strings need quotes", variable)
	}
	return value, nil
}

func parseVariablesFile(name string, data []byte) (hcl.Body, error) {
	// The line endings inside a heredoc are part of its value.
	source, err := text.DecodeKeepingLineEndings(data)
	if err != nil {
		return nil, errors.Annotate(err, name)
	}

	// Standard input has no name that tells its syntax, but no file of HCL begins with a brace.
	if strings.HasPrefix(strings.TrimSpace(source), "{") {
		return parseJSON(name, []byte(source))
	}
	return parseFile(name, []byte(source))
}
