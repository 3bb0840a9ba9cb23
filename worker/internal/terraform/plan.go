package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// maxDiff is how much of a plan is shown to people. Its JSON has all.
const maxDiff = 1 << 20

// maxValue is how much of one value is shown.
const maxValue = 64 << 10

// The actions that the library of the plan's format does not know.
const actionOpen tfjson.Action = "open"

var (
	forgetThenCreate = tfjson.Actions{tfjson.ActionForget, tfjson.ActionCreate}
	createThenForget = tfjson.Actions{tfjson.ActionCreate, tfjson.ActionForget}
)

// Review is what the JSON of a plan says. It leaves out the copies of the whole state, which are large.
type Review struct {
	plan struct {
		ResourceDrift     []*tfjson.ResourceChange   `json:"resource_drift"`
		ResourceChanges   []*tfjson.ResourceChange   `json:"resource_changes"`
		OutputChanges     map[string]*tfjson.Change  `json:"output_changes"`
		ActionInvocations []*tfjson.ActionInvocation `json:"action_invocations"`
	}
}

// ParseReview reads the JSON of a plan.
func ParseReview(data []byte) (*Review, error) {
	r := &Review{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return r, errors.Annotate(decoder.Decode(&r.plan), "cannot read the plan's JSON")
}

// Machines returns the id that each of the declared machines will have, or ""
// where the plan does not know it. It leaves out those that will be absent.
func (r *Review) Machines(keys []string) map[string]instance.ID {
	ids := map[string]instance.ID{}
	output := r.plan.OutputChanges[template.MachinesOutput]
	if output == nil {
		return ids
	}
	for _, key := range keys {
		id := pair{after: output.After, unknown: output.AfterUnknown}.at(key).at("id")
		encoded, _ := json.Marshal(id.after) // it came from JSON
		if id.unknown == true || id.after != nil {
			ids[key] = stack.InstanceID(encoded)
		}
	}
	return ids
}

// Diff words the plan for people. It shows no value that is marked sensitive, and
// passes the others through mask. Drift is all that a refresh-only plan has.
func (r *Review) Diff(withDrift bool, mask func(string) string) string {
	d := differ{mask: mask}
	if withDrift {
		for _, change := range r.plan.ResourceDrift {
			d.resource(change, "~", "has changed outside the stack")
		}
	}
	for _, change := range r.plan.ResourceChanges {
		if sign, verb := action(change); verb != "" {
			d.resource(change, sign, verb)
		}
	}
	for _, invocation := range r.plan.ActionInvocations {
		d.invocation(invocation)
	}
	for _, name := range slices.Sorted(maps.Keys(r.plan.OutputChanges)) {
		if change := r.plan.OutputChanges[name]; !change.Actions.NoOp() {
			d.value("  ", "output."+name, pairOf(change))
		}
	}
	return d.String()
}

// Outline words a plan that only creates and destroys, without the engine's help
// and without values. It reports whether the plan is such a one.
func Outline(planned []PlannedAction, mask func(string) string) (diff string, ok bool) {
	d := differ{mask: mask}
	for _, in := range slices.SortedFunc(slices.Values(planned), func(a, b PlannedAction) int { return strings.Compare(a.Resource.Addr, b.Resource.Addr) }) {
		if in.Action == string(actionOpen) {
			continue
		}
		change := &tfjson.ResourceChange{Address: in.Resource.Addr, Change: &tfjson.Change{Actions: tfjson.Actions{tfjson.Action(in.Action)}}}
		if !change.Change.Actions.Create() && !change.Change.Actions.Delete() {
			return "", false
		}
		sign, verb := action(change)
		d.resource(change, sign, verb)
	}
	return d.String(), true
}

var addressKey = text.Pattern(`\["(?:[^"\\]|\\.)*"\]`)

// MaskKeys masks the only part of an address that can come from a value.
func MaskKeys(address string, mask func(string) string) string {
	if !strings.Contains(address, `["`) {
		return address
	}
	return addressKey().ReplaceAllStringFunc(address, mask)
}

func action(c *tfjson.ResourceChange) (sign, verb string) {
	if c.Change == nil {
		return "", ""
	}
	var also string
	if c.Change.Importing != nil {
		also = "imported and "
	} else if c.PreviousAddress != "" && c.PreviousAddress != c.Address {
		also = "moved from " + c.PreviousAddress + " and "
	}
	switch actions := c.Change.Actions; {
	case actions.Create():
		return "+", "will be created"
	case actions.Delete():
		return "-", "will be destroyed"
	case actions.DestroyBeforeCreate():
		return "-/+", "will be " + also + "replaced"
	case actions.CreateBeforeDestroy():
		return "+/-", "will be " + also + "replaced"
	case actions.Update():
		return "~", "will be " + also + "changed"
	case actions.Read():
		return "<=", "will be read"
	case actions.Forget():
		return ".", "will no longer be managed, and is not destroyed"
	case slices.Equal(actions, forgetThenCreate):
		return "./+", "will be " + also + "replaced, and the old object is forgotten and not destroyed"
	case slices.Equal(actions, createThenForget):
		return "+/.", "will be " + also + "replaced, and the old object is forgotten and not destroyed"
	case slices.Equal(actions, tfjson.Actions{actionOpen}):
		return "", "" // Opening an ephemeral resource changes nothing, and the engine does not list it either.
	case !actions.NoOp():
		return "?", fmt.Sprintf("has the unknown action %q; see the plan's JSON", actions)
	case also != "":
		return "=", "will be " + strings.TrimSuffix(also, " and ")
	}
	return "", ""
}

// A pair is a value before and after, with the trees that mark parts of it. All
// are JSON, as it is decoded into an interface.
type pair struct {
	before, after, unknown, wasSensitive, sensitive any
}

func pairOf(c *tfjson.Change) pair {
	return pair{before: c.Before, after: c.After, unknown: c.AfterUnknown, wasSensitive: c.BeforeSensitive, sensitive: c.AfterSensitive}
}

// at returns the pair of an attribute or an element. A mark on the whole is on each part.
func (p pair) at(key string) pair {
	child := func(parent any, inherits bool) any {
		switch parent := parent.(type) {
		case map[string]any:
			return parent[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				return parent[i]
			}
		case bool:
			if inherits {
				return parent
			}
		}
		return nil
	}
	return pair{before: child(p.before, false), after: child(p.after, false), unknown: child(p.unknown, true), wasSensitive: child(p.wasSensitive, true), sensitive: child(p.sensitive, true)}
}

// parts returns the keys of a pair that is best shown part by part.
func (p pair) parts() (keys []string, isList bool) {
	named, length := map[string]any{}, 0
	for _, value := range []any{p.before, p.after, p.unknown} {
		switch value := value.(type) {
		case map[string]any:
			maps.Copy(named, value)
		case []any:
			length = max(length, len(value))
		}
	}
	for i := range length {
		keys = append(keys, strconv.Itoa(i))
	}
	return append(keys, slices.Sorted(maps.Keys(named))...), length > 0
}

type differ struct {
	mask    func(string) string
	out     strings.Builder
	cut     int
	forcing map[string]bool
}

func (d *differ) line(format string, args ...any) {
	if d.out.Len() > maxDiff {
		d.cut++
		return
	}
	fmt.Fprintf(&d.out, format+"\n", args...)
}

func (d *differ) String() string {
	if d.cut > 0 {
		return fmt.Sprintf("%s(%d more lines are cut)\n", &d.out, d.cut)
	}
	return d.out.String()
}

func (d *differ) resource(c *tfjson.ResourceChange, sign, verb string) {
	subject := c.Address
	if c.DeposedKey != "" {
		subject += " (deposed object " + c.DeposedKey + ")"
	}
	d.line("%3s %s", sign, MaskKeys(subject+" "+verb, d.mask))
	if c.Change.Actions.Forget() {
		return // None of its values goes away.
	}
	d.forcing = map[string]bool{}
	for _, path := range c.Change.ReplacePaths {
		if steps, _ := path.([]any); len(steps) > 0 {
			d.forcing[fmt.Sprint(steps[0])] = true
		}
	}
	whole := pairOf(c.Change)
	keys, _ := whole.parts()
	for _, key := range keys {
		d.value("      ", key, whole.at(key))
	}
	d.forcing = nil
}

// invocation words an action of a provider's that the apply will run.
func (d *differ) invocation(in *tfjson.ActionInvocation) {
	verb := "will be invoked"
	if trigger := in.LifecycleActionTrigger; trigger != nil {
		verb += fmt.Sprintf(", on %s of %s", trigger.ActionTriggerEvent, trigger.TriggeringResourceAddress)
	}
	d.line("%3s %s", "!", MaskKeys(in.Address+" "+verb, d.mask))
	config := pair{after: in.ConfigValues, unknown: in.ConfigUnknown, sensitive: in.ConfigSensitive}
	keys, _ := config.parts()
	for _, key := range keys {
		d.value("      ", key, config.at(key))
	}
}

func (d *differ) value(indent, path string, p pair) {
	unknown, secret := p.unknown == true, p.sensitive == true || p.wasSensitive == true
	keys, isList := p.parts()
	if len(keys) > 0 && !secret {
		for _, key := range keys {
			if isList {
				d.value(indent, path+"["+key+"]", p.at(key))
			} else {
				d.value(indent, path+"."+d.mask(key), p.at(key))
			}
		}
		return
	}
	if !unknown && reflect.DeepEqual(p.before, p.after) {
		return
	}
	before, after := d.show(p.before, secret), d.show(p.after, secret)
	if unknown {
		after = "(known after apply)"
	}
	var note string
	if d.forcing[path[:strings.IndexAny(path+".", ".[")]] {
		note = "  # forces replacement"
	}
	switch {
	case p.before == nil:
		d.line("%s+ %s = %s%s", indent, path, after, note)
	case p.after == nil && !unknown:
		d.line("%s- %s = %s%s", indent, path, before, note)
	default:
		d.line("%s~ %s = %s -> %s%s", indent, path, before, after, note)
	}
}

func (d *differ) show(value any, secret bool) string {
	if secret {
		return "(sensitive)"
	}
	if s, ok := value.(string); ok {
		return shorten(strconv.Quote(d.mask(s)))
	}
	encoded, _ := json.Marshal(value) // it came from JSON
	return shorten(d.mask(string(encoded)))
}

// shorten keeps one large value from taking the room of all the resources after it.
func shorten(value string) string {
	if len(value) <= maxValue {
		return value
	}
	return fmt.Sprintf("%s… (%d more bytes are cut)", strings.ToValidUTF8(value[:maxValue], ""), len(value)-maxValue)
}
