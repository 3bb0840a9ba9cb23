package fleet

import (
	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

// Schema is as much of JSON Schema as it takes to describe a fleet file. Each field is the keyword
// in its JSON tag.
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

	// Others is for the keys of an object that the two fields above do not cover. It is the Schema
	// of their values, or false if there may be no such keys.
	Others any `json:"additionalProperties,omitzero"`
}

// JSONSchema describes a fleet file to editors. It has only the usual spelling of each key and each
// value, so Parse accepts some files that the schema does not.
func JSONSchema() Schema {
	schema := objectOf(fleetKeys)
	schema.Dialect = "http://json-schema.org/draft-07/schema#"
	schema.Title = "Croft fleet file"
	return schema
}

// The schemas of the values that several keys take.
var (
	stringSchema       = Schema{Type: []string{"string"}}
	boolSchema         = Schema{Type: []string{"boolean"}}
	nameSchema         = Schema{Type: []string{"string"}, Pattern: "^[A-Za-z][A-Za-z0-9_-]*$"}
	countSchema        = Schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+$"}
	shareSchema        = Schema{Type: []string{"integer", "string"}, Pattern: "^[0-9]+%?$"}
	scalarSchema       = Schema{Type: []string{"string", "number", "boolean", "null"}}
	scalarOrListSchema = anyOf(scalarSchema, listOf(scalarSchema))

	// A duration is a string, but for 0, which needs no unit and is then a number to YAML.
	durationSchema = anyOf(
		Schema{Type: []string{"string"}, Pattern: `^(never|0|([0-9.]+(ms|s|m|h|d))+)$`},
		Schema{Enum: []any{0}},
	)

	// extensionProperties lets the extension keys of a map have any value.
	extensionProperties = map[string]Schema{"^" + extensionPrefix: {}}
)

func anyOf(alternatives ...Schema) Schema {
	return Schema{AnyOf: alternatives}
}

func listOf(item Schema) Schema {
	return Schema{Type: []string{"array"}, Items: &item}
}

// mapOf returns the schema of a map whose keys the user chooses.
func mapOf(value Schema) Schema {
	return Schema{
		Type:              []string{"object", "null"},
		PatternProperties: extensionProperties,
		Others:            value,
	}
}

// objectOf returns the schema of a map that may have only the keys of a table.
func objectOf[T any](table []key[T]) Schema {
	properties := map[string]Schema{}
	for _, k := range table {
		property := k.schema
		property.Description = k.doc
		properties[k.name] = property
	}
	return Schema{
		Type:              []string{"object", "null"},
		Properties:        properties,
		PatternProperties: extensionProperties,
		Others:            false,
	}
}

// configSchema returns the schema of the map "config", in which any value may have any flat shape.
func configSchema() Schema {
	var table []key[config.Values]
	for _, configKey := range config.Keys() {
		table = append(table, key[config.Values]{
			name:   string(configKey),
			doc:    configKey.Doc(),
			schema: anyOf(scalarOrListSchema, mapOf(scalarSchema)),
		})
	}
	return objectOf(table)
}

// optionSchema returns the schema of an option's value, by the type of the option's field.
func optionSchema[T any](o option.Option[T]) Schema {
	var schema Schema
	switch o.Field(new(T)).(type) {
	case option.Duration:
		schema = durationSchema
	case option.Bool:
		schema = boolSchema
	case *option.Share:
		schema = shareSchema
	case *work.OnExit:
		schema = Schema{Enum: []any{work.Restart, work.Replace}}
	case *inventory.Strategy:
		schema = Schema{Enum: []any{inventory.Rolling, inventory.Recreate}}
	case *inventory.VolumeScope:
		schema = Schema{Enum: []any{inventory.PoolScope, inventory.ClaimScope}}
	case *ci.Type:
		schema = Schema{Enum: []any{ci.Gitea, ci.GitHub, ci.GitLab}}
	default:
		schema = scalarSchema
	}
	schema.Default = o.Default
	return schema
}
