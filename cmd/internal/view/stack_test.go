package view

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func exampleStack() *croftv1.GetStackResponse {
	return &croftv1.GetStackResponse{
		Stack: &croftv1.Stack{
			Name:          "lab",
			Status:        "applied",
			Template:      "net@2",
			ResourceCount: 2,
			Unrecorded: []*croftv1.Unrecorded{
				{Address: "vm.a", ImportBlock: "import a"},
				{Address: "vm.c", ImportBlock: "import c"},
			},
		},
		Machines:         map[string]string{"web": "4", "db": "3"},
		Variables:        []*croftv1.NamedValue{{Name: "zones", Json: `[ "a", "b" ]`}, {Name: "key", Sensitive: true}},
		MissingVariables: []string{"cidr"},
		Resources:        []*croftv1.Resource{{Address: "vm.a", Id: "i-1", Tainted: true}, {Address: "vm.b"}},
	}
}

func TestStackShowsSettingsResourcesAndWhatItsStateLacks(t *testing.T) {
	assert.Equal(t, `
Stack|lab
Status|applied
Template|net@2
Machines|db (3), web (4)
var.zones|["a","b"]
var.key|(sensitive)
var.cidr|(required, and not set)

RESOURCE|ID
vm.a|i-1|tainted
vm.b|-

The state lacks 2 unrecorded resources. Add these blocks to the template and apply it; or
delete each by hand, and then run: croft stack forget lab ADDRESS -m ci

# The state has another object at this address, so give this one a new address.
import a

import c
`, printed(func(w io.Writer) { Stack(w, exampleStack(), " -m ci") }))

	empty := &croftv1.GetStackResponse{Stack: &croftv1.Stack{Name: "new"}}
	assert.Equal(t, "\nStack|new\n\nThere are no resources.\n", printed(func(w io.Writer) { Stack(w, empty, "") }))
}

func TestStackListCountsResources(t *testing.T) {
	assert.Equal(t, "\nSTACK|TEMPLATE|STATUS|RESOURCES|UNRECORDED|JOB|MESSAGE\nlab|net@2|applied|2|2|-\n",
		printed(func(w io.Writer) { Stacks(w, []*croftv1.Stack{exampleStack().GetStack()}) }))
}

func TestStackDataIsFlatAndHasRealValues(t *testing.T) {
	data := StackData(exampleStack())

	assert.NotContains(t, data, "stack")
	assert.JSONEq(t, `"lab"`, asJSON(t, data["name"]))
	assert.JSONEq(t, `[
		{"name": "zones", "value": ["a", "b"], "sensitive": false},
		{"name": "key", "value": null, "sensitive": true}
	]`, asJSON(t, data["variables"]))
}

func TestListOfOutputsHasJSONAndHidesSecrets(t *testing.T) {
	outputs := []*croftv1.NamedValue{{Name: "host", Json: `"a"`}, {Name: "key", Sensitive: true}}

	assert.Equal(t, "\nOUTPUT|VALUE\nhost|\"a\"\nkey|(sensitive)\n", printed(func(w io.Writer) { Outputs(w, outputs) }))
	assert.JSONEq(t, `{"outputs": []}`, asJSON(t, OutputsData(nil)))
}

func TestBareValueIsExactExceptOnATerminal(t *testing.T) {
	tests := []struct {
		json       string
		onTerminal bool
		want       string
	}{
		{json: `"a\tb\nc"`, want: "a\tb\nc\n"},
		{json: `"a\tb\nc"`, onTerminal: true, want: "a b\nc\n"},
		{json: `{ "a": 1 }`, want: `{"a":1}` + "\n"},
		{json: `null`, want: "null\n"},
	}
	for _, test := range tests {
		frame := &output.Frame{ForTerminal: test.onTerminal}
		BareValue(frame, &croftv1.NamedValue{Json: test.json})
		assert.Equal(t, test.want, frame.String())
	}
}

func TestStateVersionsMarkTheCurrentAndTheSideOnes(t *testing.T) {
	versions := []*croftv1.StateVersion{
		{Version: 1, Serial: 4, Resources: 2, Created: noon()},
		{Version: 2, Serial: 5, Job: "7", Created: noon(), Current: true},
		{Version: 3, Serial: 5, Job: "6", Created: noon(), Side: true},
	}

	assert.Equal(t, `
VERSION|SERIAL|RESOURCES|JOB|WRITTEN
1|4|2|pushed|2030-01-31T12:00:00Z
2|5|0|7|2030-01-31T12:00:00Z|current
3|5|0|6|2030-01-31T12:00:00Z|side version
`, printed(func(w io.Writer) { StateVersions(w, versions) }))
	assert.Contains(t, asJSON(t, StateVersionsData(versions)), `"serial":4`)
}

func TestRollbackHasItsVersionAsANumber(t *testing.T) {
	rollback := &croftv1.RollbackStateResponse{
		Version:         &croftv1.StateVersion{Version: 5},
		PreviousVersion: 4,
		Forgotten:       []*croftv1.Resource{{Address: "vm.a", Id: "i-1"}},
	}

	data := asJSON(t, RollbackData(rollback))

	assert.Contains(t, data, `"version":5`)
	assert.Contains(t, data, `"previous_version":4`)
	assert.Equal(t, "\nFORGOTTEN|ID\nvm.a|i-1\n",
		printed(func(w io.Writer) { ForgottenResources(w, rollback.GetForgotten()) }))
}

func TestTemplateNeverShowsASensitiveDefault(t *testing.T) {
	template := &croftv1.Template{Name: "net", Version: 2, Created: noon(), CreatedBy: "ada"}
	template.Parameters = []*croftv1.Parameter{
		{Name: "a", Type: "number", DefaultJson: "3", Description: "size"},
		{Name: "b", Type: "string", Required: true},
		{Name: "c", Type: "string", Sensitive: true, DefaultJson: `"secret"`},
		{Name: "d", Type: "string", Required: true, Sensitive: true},
	}

	assert.Equal(t, `
Template|net@2
Versions|1 2
Pushed|2030-01-31T12:00:00Z by ada
Engine|any

VARIABLE|TYPE|DEFAULT|DESCRIPTION
a|number|3|size
b|string|(required)
c|string|(sensitive)
d|string|(required, sensitive)
`, printed(func(w io.Writer) { Template(w, template, []int32{1, 2}) }))
}

func TestTemplateListsHaveDefaultsAsValues(t *testing.T) {
	templates := []*croftv1.Template{{
		Name:       "net",
		Version:    2,
		Created:    noon(),
		Engine:     &croftv1.Engine{Name: "tofu"},
		Parameters: []*croftv1.Parameter{{Name: "a", DefaultJson: "[3]"}},
	}}

	assert.Equal(t, "\nTEMPLATE|VERSION|ENGINE|VARIABLES|MACHINES|PUSHED\nnet|2|tofu|1|0|2030-01-31T12:00:00Z\n",
		printed(func(w io.Writer) { Templates(w, templates) }))
	data := asJSON(t, TemplatesData(templates))
	assert.Contains(t, data, `"default":[3]`)
	assert.NotContains(t, data, "default_json")
}
