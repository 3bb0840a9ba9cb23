package template_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

// readAndCheck does with a typed value what a stack does.
func readAndCheck(parameter template.Parameter, typed string) (json.RawMessage, error) {
	value, err := parameter.Read(typed)
	if err != nil {
		return nil, err
	}
	return value, parameter.Check(value)
}

func TestTypedValuesAreReadByTheirType(t *testing.T) {
	tests := []struct{ valueType, typed, want string }{
		{valueType: "", typed: `[1]`, want: `"[1]"`},
		{valueType: "string", typed: `${x} "q"`, want: `"${x} \"q\""`},
		{valueType: "number", typed: "1.50", want: "1.5"},
		{valueType: "bool", typed: "true", want: "true"},
		{valueType: "any", typed: "word", want: `"word"`},
		{valueType: "any", typed: "a [word", want: `"a [word"`},
		{valueType: "any", typed: "[1]", want: "[1]"},
		{valueType: "map(string)", typed: `{"a":"${x}"}`, want: `{"a":"${x}"}`},
		{valueType: "map", typed: `{a = "b"}`, want: `{"a":"b"}`},
		{valueType: "list", typed: "null", want: "null"},
		{valueType: "list(string)", typed: `["$${a}", "%%{b}"]`, want: `["${a}","%{b}"]`},
		{valueType: "list(string)", typed: `["a\/b"]`, want: `["a\/b"]`},
	}
	for _, test := range tests {
		value, err := readAndCheck(template.Parameter{Name: "v", Type: test.valueType}, test.typed)
		require.NoError(t, err, "%+v", test)
		assert.Equal(t, test.want, string(value), "%+v", test)
	}
}

func TestAValueThatDoesNotFitItsTypeIsRefused(t *testing.T) {
	tests := []struct{ valueType, typed, want string }{
		{valueType: "number", typed: "three", want: `variable "v" needs a value of type number`},
		{valueType: "number", typed: "1e99999999", want: "out of range"},
		{valueType: "number", typed: "1e-99999999", want: "out of range"},
		{valueType: "list(string)", typed: "a,b", want: "neither JSON nor"},
		{valueType: "any", typed: " [word", want: "neither JSON nor"},
		{valueType: "list(number)", typed: `["x"]`, want: "number is required"},
		{valueType: "object({a=string})", typed: "{}", want: `"a" is required`},
		{valueType: "string", typed: "\xff", want: "not UTF-8"},
		{valueType: "strng", typed: "a", want: "Invalid type"},
	}
	for _, test := range tests {
		_, err := readAndCheck(template.Parameter{Name: "v", Type: test.valueType}, test.typed)
		assert.ErrorContains(t, err, test.want, "%+v", test)
	}
}

func TestCheckRefusesWhatIsNotJSON(t *testing.T) {
	assert.ErrorContains(t, template.Parameter{Name: "v"}.Check([]byte("{")), `"v" needs a value of type any`)
}

func TestAnErrorAboutASensitiveValueQuotesNothing(t *testing.T) {
	const want = `variable "v" needs a value of type map(number)`
	parameter := template.Parameter{Name: "v", Type: "map(number)", Sensitive: true}

	_, err := parameter.Read("hunter2.x")
	assert.EqualError(t, err, want)
	assert.EqualError(t, parameter.Check([]byte(`{"hunter2": "x"}`)), want)
}

func TestAnUnknownParameterGetsASuggestion(t *testing.T) {
	module := template.Module{Parameters: []template.Parameter{{Name: "region"}}}

	_, err := module.Parameter("regoin")

	assert.EqualError(t, err, `the template has no variable "regoin"; did you mean "region"?`)
}
