package terraform

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// ParsedPlan is the part of a plan's JSON that says what will change. It leaves out the plan's
// copies of the whole state, which are large.
type ParsedPlan struct {
	ResourceDrift     []*tfjson.ResourceChange   `json:"resource_drift"`
	ResourceChanges   []*tfjson.ResourceChange   `json:"resource_changes"`
	OutputChanges     map[string]*tfjson.Change  `json:"output_changes"`
	ActionInvocations []*tfjson.ActionInvocation `json:"action_invocations"`
}

// ParsePlan reads what an engine's "show -json" printed.
func ParsePlan(data []byte) (*ParsedPlan, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A float64 would lose the last digits of a large id.

	var plan ParsedPlan
	if err := decoder.Decode(&plan); err != nil {
		return nil, errors.Annotate(err, "cannot read the plan's JSON")
	}
	return &plan, nil
}

// MachineIDs returns the instance id that each declared machine will have after the apply, by the
// machine's key. An id that the plan does not know yet is "". A machine that will be absent is
// left out.
func (p *ParsedPlan) MachineIDs(keys []string) map[string]instance.ID {
	ids := map[string]instance.ID{}
	output := p.OutputChanges[template.MachinesOutput]
	if output == nil {
		return ids
	}

	machines := newValueChange(output)
	for _, key := range keys {
		id := machines.child(key).child("id")
		if id.isUnknown() || id.after != nil {
			encoded, _ := json.Marshal(id.after) // What was decoded from JSON always encodes.
			ids[key] = stack.InstanceID(encoded)
		}
	}
	return ids
}

// Diff words the plan for people. It shows no value that the engine marked as sensitive, and
// passes all other values through mask.
//
// withDrift adds the changes that were made outside the stack, which are all that a refresh-only
// plan has.
func (p *ParsedPlan) Diff(withDrift bool, mask Mask) string {
	diff := diffWriter{mask: mask}
	if withDrift {
		for _, resource := range p.ResourceDrift {
			diff.writeResource(resource, heading{symbol: "~", phrase: "has changed outside the stack"})
		}
	}
	for _, resource := range p.ResourceChanges {
		if heading, changes := headingOf(resource); changes {
			diff.writeResource(resource, heading)
		}
	}
	for _, invocation := range p.ActionInvocations {
		diff.writeInvocation(invocation)
	}
	for _, name := range slices.Sorted(maps.Keys(p.OutputChanges)) {
		diff.writeOutput(name, p.OutputChanges[name])
	}
	return diff.String()
}

// Outline words a plan that only creates and destroys resources. It needs only the events that
// planning printed, and so shows no values. For any other plan, ok is false.
func Outline(planned []PlannedAction, mask Mask) (outline string, ok bool) {
	byAddress := func(a, b PlannedAction) int { return strings.Compare(a.Resource.Addr, b.Resource.Addr) }

	diff := diffWriter{mask: mask}
	for _, action := range slices.SortedFunc(slices.Values(planned), byAddress) {
		switch tfjson.Action(action.Action) {
		case tfjson.ActionCreate:
			diff.writeHeading(action.Resource.Addr, createHeading)
		case tfjson.ActionDelete:
			diff.writeHeading(action.Resource.Addr, destroyHeading)
		case actionOpen:
			// Opening an ephemeral resource changes nothing.
		default:
			return "", false
		}
	}
	return diff.String(), true
}

// addressKeyPattern matches a string key in an address, such as ["web"] in vm.a["web"].
var addressKeyPattern = text.Pattern(`\["(?:[^"\\]|\\.)*"\]`)

// MaskKeys masks the string keys in a resource's address. They are the only part of an address
// that can come from a value, and so from a secret.
func MaskKeys(address string, mask Mask) string {
	return addressKeyPattern().ReplaceAllStringFunc(address, mask)
}
