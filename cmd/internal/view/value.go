package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// hiddenValue stands for a sensitive value. The API sends no JSON for a value that it hides.
const hiddenValue = "(sensitive)"

// JSONValue makes a string of JSON encode as the value that it holds. An empty string gives null.
func JSONValue(encoded string) json.RawMessage {
	return json.RawMessage(cmp.Or(encoded, "null"))
}

// namedValueData returns a variable or an output of a stack, for --format json and yaml.
func namedValueData(value *croftv1.NamedValue) output.Object {
	return output.Object{
		"name":      value.GetName(),
		"value":     JSONValue(value.GetJson()),
		"sensitive": value.GetSensitive(),
	}
}

// valueText returns a variable's or an output's value as JSON on one line.
func valueText(value *croftv1.NamedValue) string {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(value.GetJson())); err != nil {
		return hiddenValue
	}
	return compact.String()
}

// OutputsData returns a stack's outputs, for --format json and yaml.
func OutputsData(outputs []*croftv1.NamedValue) output.Object {
	return output.Object{"outputs": objects(outputs, namedValueData)}
}

// Outputs prints a table of a stack's outputs.
func Outputs(w io.Writer, outputs []*croftv1.NamedValue) {
	table := output.NewTable("OUTPUT", "VALUE")
	for _, value := range outputs {
		table.Row(value.GetName(), valueText(value))
	}
	table.Print(w)
}

// BareValue prints one value for a script to read: a string without quotes, and anything else as
// JSON. Control characters are replaced only on a terminal, since a script needs the exact value.
func BareValue(w io.Writer, value *croftv1.NamedValue) {
	bare := valueText(value)
	// Decoding into a string changes bare only if the value is a string.
	_ = json.Unmarshal([]byte(bare), &bare)

	if output.IsTerminal(w) {
		output.Lines(w, bare)
		return
	}
	_, _ = fmt.Fprintln(w, bare)
}
