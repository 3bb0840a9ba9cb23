package stack_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

func TestAStateLacksWhatItHasUnderNoAddress(t *testing.T) {
	state, err := stack.ParseState([]byte(`{"version": 4, "lineage": "l", "resources": [
		{"mode": "data", "type": "image", "name": "base", "instances": [{"attributes": {"id": "img"}}]},
		{"module": "module.m[0]", "mode": "managed", "type": "vm", "name": "web", "instances": [
			{"index_key": "a\"${b}", "attributes": {"id": "i-1"}}, {"index_key": 2, "attributes": {"name": "named"}}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const first, second = `module.m[0].vm.web["a\"$${b}"]`, `module.m[0].vm.web[2]`
	has := []job.Resource{{Address: first, ID: "i-1"}, {Address: first}, {Address: second, ID: "named"}, {Address: "vm.old", ID: "i-1"}}
	lacks := []job.Resource{{Address: first, ID: "i-2"}, {Address: "disk.web", ID: "i-1"}, {Address: "image.base", ID: "img"}, {Address: "vm.other"}}
	if diff := cmp.Diff(lacks, slices.DeleteFunc(append(has, lacks...), state.Finder())); diff != "" {
		t.Error(diff)
	}
}

func TestAnIDStaysTextInItsImportBlock(t *testing.T) {
	got := stack.Unrecorded{Resource: job.Resource{Address: "vm.a", ID: "\"\n${x}%{y}"}}.ImportBlock()
	if want := "import {\n  to = vm.a\n  id = \"\\\"\\n$${x}%%{y}\"\n}\n"; got != want {
		t.Error(got)
	}
}

func TestSecretsStayPutInOutputsOfAnyShape(t *testing.T) {
	output := stack.Output{Value: []byte(`{"a": ["x p\u003cw\u003e y", 123456, 1234567]}`)}.Masked(text.NewMasker("p<w>", "123456"))
	if want := `{"a": ["x *** y", "***", 1234567]}`; string(output.Value) != want || !output.Sensitive {
		t.Errorf("%s", output.Value)
	}
}

func TestAnOutputsUnusableMachinesAreNamed(t *testing.T) {
	state := stack.State{Outputs: map[string]stack.Output{"croft_machines": {Value: []byte(
		`{"a": {"id": 7, "address": "h"}, "b": {"id": "7"}, "c": "i-1", "d": {}, "e": null}`)}}}
	found, faults := state.Machines()
	if len(found) != 1 || found["a"].ID != "7" || len(faults) != 3 || faults["b"] == nil || faults["c"] == nil || faults["d"] == nil {
		t.Error(found, faults)
	}
}
