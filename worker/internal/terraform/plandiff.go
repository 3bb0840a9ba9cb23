package terraform

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

const (
	// maxDiffSize is the size beyond which a diff gets no more lines. The plan's JSON has all.
	maxDiffSize = 1 << 20

	// maxValueSize is how many bytes of one value a diff shows. The limit keeps one large value
	// from taking the room of all the resources after it.
	maxValueSize = 64 << 10

	outputIndent    = "  "
	attributeIndent = "      "
)

// A diffWriter builds the text of a diff, line by line.
type diffWriter struct {
	mask Mask
	text strings.Builder

	// cutLines counts the lines that were dropped because the diff had outgrown maxDiffSize.
	cutLines int
}

// A valueLabel is all that a value's line has besides the value.
type valueLabel struct {
	indent string

	// path leads to the value, as in disks[0].size.
	path string

	// comment ends the line, and is usually empty.
	comment string
}

// extend returns the label of a part of the value. step is "[INDEX]" or ".KEY".
func (l valueLabel) extend(step string) valueLabel {
	l.path += step
	return l
}

// String returns the diff, which ends by saying how many lines were cut, if any were.
func (d *diffWriter) String() string {
	if d.cutLines > 0 {
		return d.text.String() + fmt.Sprintf("(%d more lines are cut)\n", d.cutLines)
	}
	return d.text.String()
}

func (d *diffWriter) isFull() bool {
	return d.text.Len() > maxDiffSize
}

func (d *diffWriter) writeLine(format string, args ...any) {
	if d.isFull() {
		d.cutLines++
		return
	}
	fmt.Fprintf(&d.text, format+"\n", args...)
}

func (d *diffWriter) writeHeading(address string, h heading) {
	// The phrase is masked too, since it may name another address.
	d.writeLine("%3s %s", h.symbol, MaskKeys(address+" "+h.phrase, d.mask))
}

func (d *diffWriter) writeResource(resource *tfjson.ResourceChange, h heading) {
	address := resource.Address
	if resource.DeposedKey != "" {
		address += " (deposed object " + resource.DeposedKey + ")"
	}
	d.writeHeading(address, h)

	if resource.Change.Actions.Forget() {
		return // A forgotten object still exists, so none of its values goes away.
	}
	d.writeAttributes(newValueChange(resource.Change), attributesForcingReplacement(resource.Change))
}

// attributesForcingReplacement returns the names of the top-level attributes in which some change
// makes the engine replace the resource.
func attributesForcingReplacement(change *tfjson.Change) map[string]bool {
	names := map[string]bool{}
	for _, path := range change.ReplacePaths {
		steps, _ := path.(jsonList)
		if len(steps) > 0 {
			names[fmt.Sprint(steps[0])] = true
		}
	}
	return names
}

// writeInvocation shows an action of a provider that the apply will run, such as a reboot.
func (d *diffWriter) writeInvocation(invocation *tfjson.ActionInvocation) {
	phrase := "will be invoked"
	if trigger := invocation.LifecycleActionTrigger; trigger != nil {
		phrase += fmt.Sprintf(", on %s of %s", trigger.ActionTriggerEvent, trigger.TriggeringResourceAddress)
	}
	d.writeHeading(invocation.Address, heading{symbol: "!", phrase: phrase})

	config := valueChange{
		after:               invocation.ConfigValues,
		unknownMarks:        invocation.ConfigUnknown,
		afterSensitiveMarks: invocation.ConfigSensitive,
	}
	d.writeAttributes(config, nil)
}

func (d *diffWriter) writeOutput(name string, change *tfjson.Change) {
	if change.Actions.NoOp() {
		return
	}
	d.writeValue(valueLabel{indent: outputIndent, path: "output." + name}, newValueChange(change))
}

// writeAttributes shows the top-level attributes of a resource or an action. Their names come from
// a provider's schema, so they need no mask.
func (d *diffWriter) writeAttributes(object valueChange, forcesReplacement map[string]bool) {
	for _, name := range object.objectKeys() {
		label := valueLabel{indent: attributeIndent, path: name}
		if forcesReplacement[name] {
			label.comment = "  # forces replacement"
		}
		d.writeValue(label, object.child(name))
	}
}

// writeValue writes a line for each part of a value that changes.
func (d *diffWriter) writeValue(label valueLabel, value valueChange) {
	indexes := value.listIndexes()
	keys := value.objectKeys()

	// A sensitive value is not taken apart, because its keys and its length are secret too.
	hasParts := len(indexes) > 0 || len(keys) > 0
	if value.isSensitive() || !hasParts {
		d.writeWholeValue(label, value)
		return
	}

	// The parts of two values with different shapes cannot be paired.
	if value.changesShape() {
		removal, addition := value.split()
		d.writeValue(label, removal)
		d.writeValue(label, addition)
		return
	}

	for _, index := range indexes {
		d.writeValue(label.extend("["+index+"]"), value.child(index))
	}
	for _, key := range keys {
		d.writeValue(label.extend("."+d.mask(key)), value.child(key))
	}
}

// writeWholeValue writes one line for a value, or none if the value does not change.
func (d *diffWriter) writeWholeValue(label valueLabel, value valueChange) {
	if !value.isUnknown() && reflect.DeepEqual(value.before, value.after) {
		return
	}

	before := d.formatValue(value.before, value.isSensitive())
	after := d.formatValue(value.after, value.isSensitive())
	if value.isUnknown() {
		after = "(known after apply)"
	}

	switch {
	case value.before == nil:
		d.writeLine("%s+ %s = %s%s", label.indent, label.path, after, label.comment)
	case value.after == nil && !value.isUnknown():
		d.writeLine("%s- %s = %s%s", label.indent, label.path, before, label.comment)
	default:
		d.writeLine("%s~ %s = %s -> %s%s", label.indent, label.path, before, after, label.comment)
	}
}

func (d *diffWriter) formatValue(value jsonValue, sensitive bool) string {
	if sensitive {
		return "(sensitive)"
	}
	if s, isString := value.(string); isString {
		// The mask comes first, since quoting could change how a secret is spelt.
		return cutValue(strconv.Quote(d.mask(s)))
	}
	encoded, _ := json.Marshal(value) // What was decoded from JSON always encodes.
	return cutValue(d.mask(string(encoded)))
}

// cutValue shortens a formatted value to maxValueSize, and says how much it has cut.
func cutValue(value string) string {
	if len(value) <= maxValueSize {
		return value
	}
	kept := strings.ToValidUTF8(value[:maxValueSize], "") // The cut may fall inside a character.
	return fmt.Sprintf("%s… (%d more bytes are cut)", kept, len(value)-maxValueSize)
}
