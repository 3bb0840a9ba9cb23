package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

const stateWithResources = `{"version": 4, "lineage": "l", "resources": [
	{"mode": "data", "type": "image", "name": "base", "instances": [{"attributes": {"id": "img"}}]},
	{"module": "module.m[0]", "mode": "managed", "type": "vm", "name": "web", "instances": [
		{"index_key": "a\"${b}", "attributes": {"id": "i-1"}},
		{"index_key": 2, "attributes": {"name": "named"}}]},
	{"mode": "managed", "type": "net", "name": "main", "instances": [{"status": "tainted", "attributes": {"id": "n-1"}}]}]}`

// The addresses of the two instances of vm.web in stateWithResources.
const (
	keyedAddress   = `module.m[0].vm.web["a\"$${b}"]`
	countedAddress = `module.m[0].vm.web[2]`
)

func TestEachInstanceOfAManagedResourceHasAnAddress(t *testing.T) {
	resources := mustParseState(t, stateWithResources).Resources

	require.Len(t, resources, 3)
	assert.Equal(t, job.Resource{Address: keyedAddress, ID: "i-1"}, resources[0].Resource)
	assert.Equal(t, job.Resource{Address: countedAddress}, resources[1].Resource)
	assert.Equal(t, job.Resource{Address: "net.main", ID: "n-1"}, resources[2].Resource)
	assert.False(t, resources[0].Tainted)
	assert.True(t, resources[2].Tainted)
}

func TestAResourceIsFoundAtItsAddressOrByItsTypeAndID(t *testing.T) {
	tests := map[string]struct {
		resource job.Resource
		found    bool
	}{
		"its address and its id":        {resource: job.Resource{Address: keyedAddress, ID: "i-1"}, found: true},
		"its address and no id":         {resource: job.Resource{Address: keyedAddress}, found: true},
		"another attribute as its id":   {resource: job.Resource{Address: countedAddress, ID: "named"}, found: true},
		"moved":                         {resource: job.Resource{Address: "vm.old", ID: "i-1"}, found: true},
		"replaced at its address":       {resource: job.Resource{Address: keyedAddress, ID: "i-2"}},
		"a part of an attribute":        {resource: job.Resource{Address: countedAddress, ID: "med"}},
		"another type with the same id": {resource: job.Resource{Address: "big_vm.vm", ID: "i-1"}},
		"a data source":                 {resource: job.Resource{Address: "image.base", ID: "img"}},
		"another address and no id":     {resource: job.Resource{Address: "vm.other"}},
	}
	has := mustParseState(t, stateWithResources).Finder()
	for name, test := range tests {
		assert.Equal(t, test.found, has(test.resource), name)
	}
}

func TestMissingReturnsWhatTheOtherStateLacks(t *testing.T) {
	full := mustParseState(t, stateWithResources)
	partial := stack.State{Resources: full.Resources[1:]}

	assert.Equal(t, full.Resources[:1], full.Missing(partial))
	assert.Empty(t, partial.Missing(full))
}

func TestAnIDStaysTextInItsImportBlock(t *testing.T) {
	unrecorded := stack.Unrecorded{Resource: job.Resource{Address: "vm.a", ID: "\"\n${x}%{y}&"}}

	assert.Equal(t, `import {
  to = vm.a
  id = "\"\n$${x}%%{y}&"
}
`, unrecorded.ImportBlock())
}
