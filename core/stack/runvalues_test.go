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

func moduleWithVariables(names ...string) template.Template {
	var module template.Module
	for _, name := range names {
		module.Parameters = append(module.Parameters, template.Parameter{Name: name})
	}
	return template.Template{Module: module}
}

func runWith(values template.Values) stack.Edit {
	return stack.Edit{ForRun: true, Set: stack.Settings{Variables: values}}
}

func TestARunsVariablesLastUntilTheNextRunAndTheStacksOwnComeBack(t *testing.T) {
	own := stack.Settings{Variables: template.Values{"size": []byte(`1`), "key": []byte(`null`)}}

	first, err := own.Merge(runWith(template.Values{"size": []byte(`2`), "zone": []byte(`"a"`)}), moduleWithVariables("size", "zone"))
	require.NoError(t, err)
	assert.Equal(t, template.Values{"size": []byte(`2`), "zone": []byte(`"a"`)}, first.Variables)

	encoded, err := json.Marshal(first)
	require.NoError(t, err)
	var stored stack.Settings
	require.NoError(t, json.Unmarshal(encoded, &stored))

	second, err := stored.Merge(runWith(nil), moduleWithVariables("size", "zone", "key"))
	require.NoError(t, err)
	assert.Equal(t, own.Variables, second.Variables)
	assert.Empty(t, second.Overridden)
}

func TestAValueThatAUserSetsAfterARunIsTheStacksOwn(t *testing.T) {
	module := moduleWithVariables("size")
	settings, err := stack.Settings{}.Merge(runWith(template.Values{"size": []byte(`"2"`)}), module)
	require.NoError(t, err)
	settings, err = settings.Merge(stack.Edit{Typed: map[string]string{"size": "3"}}, module)
	require.NoError(t, err)

	settings, err = settings.Merge(runWith(nil), module)
	require.NoError(t, err)
	assert.Equal(t, template.Values{"size": []byte(`"3"`)}, settings.Variables)
}

func TestARunCannotReplaceAnInput(t *testing.T) {
	settings := stack.Settings{VarsFrom: inventory.OutputRefs{"vpc": "net.id"}}
	_, err := settings.Merge(runWith(template.Values{"vpc": []byte(`"x"`)}), moduleWithVariables("vpc"))
	assert.ErrorContains(t, err, "takes the output net.id")
}
