package baseline_test

import (
	"fmt"
	"testing"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/testing/baseline"
)

func TestKeysKeepWorking(t *testing.T) {
	facts := fleetFacts("fleet file ", fleet.JSONSchema())
	for _, key := range config.Keys() {
		facts = append(facts, fmt.Sprintf("model config %s default %q", key, key.Default()))
	}
	for _, pair := range []string{"arch=arm64", "cores=2", "mem=4GB", "root-disk=1.5t", "instance-type=a,b", "zones=a,b"} {
		// A constraint that is refused comes back empty, so its recorded fact no longer holds.
		parsed, _ := constraints.Parse(pair)
		facts = append(facts, fmt.Sprintf("constraint %s means %s", pair, parsed))
	}
	baseline.Check(t, "keys", facts)
}

// fleetFacts returns the path and the default of each key, at any depth, in a schema of the fleet file.
func fleetFacts(path string, schema fleet.Schema) []string {
	var facts []string
	for name, property := range schema.Properties {
		propertyPath := path + "." + name
		facts = append(facts, fmt.Sprintf("%s default %q", propertyPath, property.Default))
		facts = append(facts, fleetFacts(propertyPath, property)...)
	}
	for _, alternative := range schema.AnyOf {
		facts = append(facts, fleetFacts(path, alternative)...)
	}
	if schema.Items != nil {
		facts = append(facts, fleetFacts(path+"[]", *schema.Items)...)
	}
	if entry, ok := schema.Others.(fleet.Schema); ok {
		facts = append(facts, fleetFacts(path+".NAME", entry)...)
	}
	return facts
}
