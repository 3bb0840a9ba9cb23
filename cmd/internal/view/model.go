package view

import (
	"encoding/json"
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
)

// Models prints a table of models, with a star after the one that is named current.
func Models(w io.Writer, models []*croftv1.Model, current string) {
	table := output.NewTable("MODEL", "CLOUD", "STATUS", "MESSAGE")
	for _, model := range models {
		name := model.GetName()
		if name == current {
			name += " *"
		}
		table.Row(name, model.GetCloud(), model.GetStatus(), model.GetMessage())
	}
	table.Print(w)
}

// ModelConfig prints every key of a model's config. Values has the keys that the model sets.
func ModelConfig(w io.Writer, values config.Values) {
	table := output.NewTable("KEY", "VALUE", "FROM", "MEANING")
	for _, key := range config.Keys() {
		source := "default"
		if _, isSet := values[key]; isSet {
			source = "model"
		}
		table.Row(key, values.Get(key), source, key.Doc())
	}
	table.Print(w)
}

// ModelConfigData returns the ConfigValueData of every key.
func ModelConfigData(values config.Values) output.Object {
	data := output.Object{}
	for _, key := range config.Keys() {
		data[string(key)] = ConfigValueData(values, key)
	}
	return data
}

// ConfigValueData returns a key's value with its JSON type. A numeric key gives a number, or null
// if it has no value. Any other key gives a string.
func ConfigValueData(values config.Values, key config.Key) any {
	value := values.Get(key)
	switch {
	case !key.Numeric():
		return value
	case value == "":
		return nil
	default:
		return json.RawMessage(value)
	}
}

// FleetChanges prints what differs between a fleet file and its model.
func FleetChanges(w io.Writer, changes []*croftv1.FleetChange) {
	if len(changes) == 0 {
		output.Linef(w, "Nothing differs.")
		return
	}

	signs := map[fleet.Action]string{fleet.Add: "+", fleet.Update: "~", fleet.Remove: "-"}
	table := output.NewTable()
	for _, change := range changes {
		subject := signs[fleet.Action(change.GetAction())] + " " + change.GetKind() + " " + change.GetName()
		for _, detail := range change.GetDetails() {
			table.Row(subject, detail)
			// Only the first row of a change names its subject.
			subject = ""
		}
	}
	table.Print(w)
}
