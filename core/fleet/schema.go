package fleet

import (
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

// Schema is as much of JSON Schema as describes a fleet file.
type Schema struct {
	Dialect     string `json:"$schema,omitzero"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	Default     string `json:"default,omitzero"`

	Type    []string `json:"type,omitzero"`
	Enum    []any    `json:"enum,omitzero"`
	Pattern string   `json:"pattern,omitzero"`
	AnyOf   []Schema `json:"anyOf,omitzero"`
	Items   *Schema  `json:"items,omitzero"`

	Properties        map[string]Schema `json:"properties,omitzero"`
	PatternProperties map[string]Schema `json:"patternProperties,omitzero"`

	// Others is a Schema, or false.
	Others any `json:"additionalProperties,omitzero"`
}

// JSONSchema describes a fleet file to editors, in its usual spelling. Parse takes more.
func JSONSchema() Schema {
	s := objectOf(fleetKeys)
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "Croft fleet file"
	return s
}

var (
	aString    = Schema{Type: []string{"string"}}
	aName      = Schema{Type: []string{"string"}, Pattern: "^[A-Za-z][A-Za-z0-9_-]*$"}
	aCount     = Schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+$"}
	aScalar    = Schema{Type: []string{"string", "number", "boolean", "null"}}
	aFlatValue = anyOf(aScalar, listOf(aScalar))

	extensions = map[string]Schema{"^x-": {}}
)

func anyOf(forms ...Schema) Schema { return Schema{AnyOf: forms} }
func listOf(item Schema) Schema    { return Schema{Type: []string{"array"}, Items: &item} }

func mapOf(value Schema) Schema {
	return Schema{Type: []string{"object", "null"}, PatternProperties: extensions, Others: value}
}

func objectOf[T any](keys []key[T]) Schema {
	s := Schema{Type: []string{"object", "null"}, Properties: map[string]Schema{}, PatternProperties: extensions, Others: false}
	for _, k := range keys {
		k.form.Description = k.doc
		s.Properties[k.name] = k.form
	}
	return s
}

func configSchema() Schema {
	var keys []key[struct{}]
	for _, k := range config.Keys() {
		keys = append(keys, key[struct{}]{name: string(k), doc: k.Doc(), form: anyOf(aFlatValue, mapOf(aScalar))})
	}
	return objectOf(keys)
}

func optionSchema(value option.Value, fallback string) Schema {
	s := aScalar
	switch value.(type) {
	case option.Duration:
		s = anyOf(Schema{Type: []string{"string"}, Pattern: `^(never|0|([0-9.]+(ms|s|m|h|d))+)$`}, Schema{Enum: []any{0}})
	case *option.Share:
		s = Schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+%?$"}
	case *work.OnExit:
		s = Schema{Enum: []any{work.Restart, work.Replace}}
	}
	s.Default = fallback
	return s
}
