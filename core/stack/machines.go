package stack

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/template"
)

// Machines reads the output in which a template reports the machines that it declares. Both results
// are by the machine's key: found has the instances, and unusable says why an entry gives none.
//
// A machine whose entry is absent or null has no instance yet, and is in neither result.
func (s State) Machines() (found map[string]instance.Instance, unusable map[string]error) {
	// If the output is absent, or is not an object, then every entry is absent.
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(s.Outputs[template.MachinesOutput].Value, &entries)

	found = map[string]instance.Instance{}
	unusable = map[string]error{}
	keysByID := map[instance.ID]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if string(entries[key]) == "null" {
			continue
		}
		reported, err := parseMachineEntry(entries[key])
		if err != nil {
			unusable[key] = err
			continue
		}
		if earlierKey := keysByID[reported.ID]; earlierKey != "" {
			unusable[key] = errors.Errorf("it has the same id as %s", earlierKey)
			continue
		}
		found[key] = reported
		keysByID[reported.ID] = key
	}
	return found, unusable
}

// parseMachineEntry reads one entry of the output, such as {"id": "i-1", "address": "192.0.2.7"}.
func parseMachineEntry(encoded json.RawMessage) (instance.Instance, error) {
	var entry struct {
		ID      json.RawMessage `json:"id"`
		Address string          `json:"address"`
	}
	if err := json.Unmarshal(encoded, &entry); err != nil {
		return instance.Instance{}, errors.New("it is not an object with an id and an address")
	}

	reported := instance.Instance{ID: InstanceID(entry.ID)}
	if err := reported.ID.Validate(); err != nil {
		return instance.Instance{}, err
	}
	if entry.Address != "" {
		reported.Addresses = []string{entry.Address}
	}
	return reported, nil
}

// InstanceID reads the id of a declared machine, which is a string or a number in JSON. It returns
// "" for any other value.
func InstanceID(value json.RawMessage) instance.ID {
	var asString string
	if err := json.Unmarshal(value, &asString); err == nil {
		return instance.ID(asString)
	}
	var asNumber json.Number
	if err := json.Unmarshal(value, &asNumber); err == nil {
		return instance.ID(asNumber)
	}
	return ""
}
