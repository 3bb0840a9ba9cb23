package stack_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestAVariableHasAValueOrAnOutputAndNeverBoth(t *testing.T) {
	source := template.Template{Module: template.Module{Parameters: []template.Parameter{{Name: "id"}}}}
	fromOutput := stack.Edit{Set: stack.Settings{VarsFrom: inventory.OutputRefs{"id": "net.id"}}}
	fromValue := stack.Edit{Typed: map[string]string{"id": "a"}}

	linked, err := stack.Settings{Variables: template.Values{"id": json.RawMessage(`"old"`)}}.Merge(fromOutput, source)
	require.NoError(t, err)
	assert.Empty(t, linked.Variables)

	valued, err := linked.WithInputs(stack.Inputs{"id": {Value: json.RawMessage(`"b"`)}}).Merge(fromValue, source)
	require.NoError(t, err)
	assert.Equal(t, template.Values{"id": json.RawMessage(`"a"`)}, valued.Values())
	assert.Empty(t, valued.VarsFrom)

	fromOutput.Typed = fromValue.Typed
	_, err = linked.Merge(fromOutput, source)
	assert.ErrorContains(t, err, "both a value and the output")
}

func TestASensitiveInputShowsInNoReviewAndNoError(t *testing.T) {
	linked := stack.Settings{VarsFrom: inventory.OutputRefs{"pin": "db.pin"}}
	before := linked.WithInputs(stack.Inputs{"pin": {Value: json.RawMessage(`"x1"`), Sensitive: true}})
	after := linked.WithInputs(stack.Inputs{"pin": {Value: json.RawMessage(`"x2"`)}})

	changes := before.Changes(after, func(string) bool { return false })
	err := before.CheckInputs(template.Module{Parameters: []template.Parameter{{Name: "pin", Type: "number"}}})

	assert.Equal(t, []stack.SettingChange{{Name: "var.pin", Before: "(sensitive)", After: "(sensitive)"}}, changes)
	assert.EqualError(t, err, `the output db.pin does not fit: variable "pin" needs a value of type number`)
}

func TestAPoolTakesAListAsJSONForItsEnvAndWithCommasForASetting(t *testing.T) {
	assert.Equal(t, inventory.OutputValue{ForEnv: `["a",1]`, ForSetting: "a,1"}, stack.Output{Value: json.RawMessage(`["a", 1]`)}.ForPool())
	assert.Equal(t, inventory.OutputValue{ForEnv: `a"b`, ForSetting: `a"b`}, stack.Output{Value: json.RawMessage(`"a\"b"`)}.ForPool())
}
