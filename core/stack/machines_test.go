package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/stack"
)

func stateWithMachines(output string) stack.State {
	return stack.State{Outputs: map[string]stack.Output{"croft_machines": {Value: []byte(output)}}}
}

func TestEachEntryOfTheMachinesOutputGivesAnInstanceOrAReason(t *testing.T) {
	found, unusable := stateWithMachines(`{
		"a": {"id": 7, "address": "host"},
		"b": {"id": "i-1"},
		"copy": {"id": "7"},
		"text": "i-2",
		"empty": {},
		"list": {"id": [1]},
		"later": null}`).Machines()

	assert.Equal(t, map[string]instance.Instance{
		"a": {ID: "7", Addresses: []string{"host"}},
		"b": {ID: "i-1"},
	}, found)
	assert.Len(t, unusable, 4)
	assert.EqualError(t, unusable["copy"], "it has the same id as a")
	assert.EqualError(t, unusable["text"], "it is not an object with an id and an address")
	assert.EqualError(t, unusable["empty"], "the instance id is empty")
	assert.EqualError(t, unusable["list"], "the instance id is empty")
}

func TestWithoutAnObjectInTheOutputEveryMachineIsAbsent(t *testing.T) {
	for _, state := range []stack.State{{}, stateWithMachines(`["i-1"]`)} {
		found, unusable := state.Machines()
		assert.Empty(t, found)
		assert.Empty(t, unusable)
	}
}
