package tfe

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// An engine draws a saved plan from its changes, and from the schemas of its providers. Croft keeps no
// schemas, so it makes one up in which every attribute may have any type.

// A jsonValue is what package json decodes any JSON into.
type jsonValue = any

type redactedPlan struct {
	// FormatVersion is read, and PlanFormat is written.
	FormatVersion  string `json:"format_version,omitempty"`
	PlanFormat     string `json:"plan_format_version"`
	ProviderFormat string `json:"provider_format_version"`

	ResourceChanges    []resourceChange   `json:"resource_changes"`
	ResourceDrift      []resourceChange   `json:"resource_drift"`
	OutputChanges      map[string]*change `json:"output_changes"`
	RelevantAttributes json.RawMessage    `json:"relevant_attributes"`

	Providers map[string]*tfjson.ProviderSchema `json:"provider_schemas"`
}

type resourceChange struct {
	Address         string          `json:"address"`
	PreviousAddress string          `json:"previous_address,omitempty"`
	ModuleAddress   string          `json:"module_address,omitempty"`
	Mode            string          `json:"mode"`
	Type            string          `json:"type"`
	Name            string          `json:"name"`
	Index           json.RawMessage `json:"index,omitempty"`
	Provider        string          `json:"provider_name"`
	Deposed         string          `json:"deposed,omitempty"`
	ActionReason    string          `json:"action_reason,omitempty"`
	Change          change          `json:"change"`
}

type change struct {
	Actions         []string        `json:"actions"`
	Before          jsonValue       `json:"before"`
	After           jsonValue       `json:"after"`
	AfterUnknown    jsonValue       `json:"after_unknown,omitempty"`
	BeforeSensitive jsonValue       `json:"before_sensitive,omitempty"`
	AfterSensitive  jsonValue       `json:"after_sensitive,omitempty"`
	ReplacePaths    json.RawMessage `json:"replace_paths,omitempty"`
	Importing       json.RawMessage `json:"importing,omitempty"`
}

// redactPlan turns an engine's JSON of a plan into the form that "show" draws. The result has no value that
// is marked as sensitive, and none of the masker's secrets.
func redactPlan(planJSON []byte, masker text.Masker) ([]byte, error) {
	var plan redactedPlan
	decoder := json.NewDecoder(bytes.NewReader(planJSON))
	decoder.UseNumber()
	if err := decoder.Decode(&plan); err != nil {
		return nil, errors.Trace(err)
	}
	plan.PlanFormat = plan.FormatVersion
	plan.ProviderFormat = "1.0"
	plan.Providers = map[string]*tfjson.ProviderSchema{}

	hide := redactor{salt: rand.Text(), masker: masker}
	for _, changes := range [][]resourceChange{plan.ResourceChanges, plan.ResourceDrift} {
		for i := range changes {
			plan.addToSchema(changes[i])
			changes[i].Address = masker.Mask(changes[i].Address)
			changes[i].PreviousAddress = masker.Mask(changes[i].PreviousAddress)
			changes[i].ModuleAddress = masker.Mask(changes[i].ModuleAddress)
			changes[i].Index = stack.Output{Value: changes[i].Index}.Masked(masker).Value
			hide.redactChange(&changes[i].Change)
		}
	}
	for _, outputChange := range plan.OutputChanges {
		hide.redactChange(outputChange)
	}

	encoded, err := json.Marshal(plan)
	return encoded, errors.Trace(err)
}

// addToSchema gives the type of a resource each attribute that the resource has.
func (p *redactedPlan) addToSchema(resource resourceChange) {
	provider := p.Providers[resource.Provider]
	if provider == nil {
		provider = &tfjson.ProviderSchema{ResourceSchemas: map[string]*tfjson.Schema{}, DataSourceSchemas: map[string]*tfjson.Schema{}}
		p.Providers[resource.Provider] = provider
	}
	schemas := provider.ResourceSchemas
	if resource.Mode == "data" {
		schemas = provider.DataSourceSchemas
	}
	if schemas[resource.Type] == nil {
		schemas[resource.Type] = &tfjson.Schema{Block: &tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{}}}
	}

	for _, side := range []jsonValue{resource.Change.Before, resource.Change.After, resource.Change.AfterUnknown} {
		attributes, _ := side.(map[string]jsonValue)
		for name := range attributes {
			schemas[resource.Type].Block.Attributes[name] = &tfjson.SchemaAttribute{AttributeType: cty.DynamicPseudoType, Optional: true}
		}
	}
}

// A redactor puts a digest in the place of each sensitive value, so that an engine still sees which have changed.
type redactor struct {
	salt   string
	masker text.Masker
}

// redactChange hides on both sides what is sensitive on either.
func (r redactor) redactChange(c *change) {
	c.Before = r.redact(c.Before, c.BeforeSensitive, c.AfterSensitive)
	c.After = r.redact(c.After, c.BeforeSensitive, c.AfterSensitive)
	c.Importing = stack.Output{Value: c.Importing}.Masked(r.masker).Value
}

// redact returns a value without its secrets. Each of the marks has the value's shape, with true for a sensitive part.
func (r redactor) redact(value, beforeMarks, afterMarks jsonValue) jsonValue {
	if value != nil && (beforeMarks == true || afterMarks == true) {
		encoded, _ := json.Marshal(value) // It was decoded from JSON.
		return fmt.Sprintf("%x", sha256.Sum256(append(encoded, r.salt...)))
	}

	switch parts := value.(type) {
	case string:
		return r.masker.Mask(identity.WithoutTokens(launch.WithoutUserData(parts)))
	case []jsonValue:
		for i := range parts {
			parts[i] = r.redact(parts[i], itemOf(beforeMarks, i), itemOf(afterMarks, i))
		}
	case map[string]jsonValue:
		masked := map[string]jsonValue{}
		for key, part := range parts {
			masked[r.masker.Mask(key)] = r.redact(part, fieldOf(beforeMarks, key), fieldOf(afterMarks, key))
		}
		return masked
	}
	return value
}

func itemOf(marks jsonValue, index int) jsonValue {
	if list, _ := marks.([]jsonValue); index < len(list) {
		return list[index]
	}
	return nil
}

func fieldOf(marks jsonValue, key string) jsonValue {
	object, _ := marks.(map[string]jsonValue)
	return object[key]
}
