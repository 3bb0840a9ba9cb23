package terraform

import (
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

// Review is what the JSON of a plan says.
type Review struct{ plan tfjson.Plan }

// ParseReview reads the JSON of a plan.
func ParseReview(data []byte) (*Review, error) {
	r := &Review{}
	r.plan.UseJSONNumber(true)
	return r, errors.Annotate(json.Unmarshal(data, &r.plan), "cannot read the plan's JSON")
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
	for _, name := range slices.Sorted(maps.Keys(r.plan.OutputChanges)) {
		if change := r.plan.OutputChanges[name]; !change.Actions.NoOp() {
			d.value("  ", "output."+name, pairOf(change))
		}
	}
	return d.String()
}

// Outline words a plan that only creates and destroys, without the engine's help
// and without values. It reports whether the plan is such a one.
func Outline(planned []Intention, mask func(string) string) (diff string, ok bool) {
	d := differ{mask: mask}
	for _, in := range slices.SortedFunc(slices.Values(planned), func(a, b Intention) int { return strings.Compare(a.Resource.Addr, b.Resource.Addr) }) {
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
	case !actions.NoOp():
		return ".", "will no longer be managed, and is not destroyed"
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
	return pair{c.Before, c.After, c.AfterUnknown, c.BeforeSensitive, c.AfterSensitive}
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
	return pair{child(p.before, false), child(p.after, false), child(p.unknown, true), child(p.wasSensitive, true), child(p.sensitive, true)}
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
	d.line("%3s %s", sign, MaskKeys(c.Address+" "+verb, d.mask))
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
		return strconv.Quote(d.mask(s))
	}
	encoded, _ := json.Marshal(value) // it came from JSON
	return d.mask(string(encoded))
}
