package fleet

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
)

// A key is one of the keys that a map in the file may have. A table of keys describes such a map
// both to the parser and to the JSON Schema. T is the type that the map is read into.
type key[T any] struct {
	name string

	// doc and schema describe the key's value to editors.
	doc    string
	schema Schema

	// read checks the key's value, and stores it in the target.
	read func(target *T, value *node) error
}

// readKeys reads a map into a target. The argument what is how an error names the map.
//
// The keys are read in the order of the table, and not of the file, so a key can rely on the ones
// before it in the table. A key that has no value counts as absent.
func readKeys[T any](mapping *node, what string, table []key[T], target *T) error {
	names := make([]string, len(table))
	for i, k := range table {
		names[i] = k.name
	}
	values, err := valuesByKey(mapping, what, names)
	if err != nil {
		return err
	}

	for _, k := range table {
		value, given := values[k.name]
		if !given || value.shape == nullShape {
			continue
		}
		if err := k.read(target, value); err != nil {
			return err
		}
	}
	return nil
}

// valuesByKey returns the values of a map by the canonical spelling of their keys. It refuses a key
// that is not known, or that the map itself has twice.
func valuesByKey(mapping *node, what string, known []string) (map[string]*node, error) {
	pairs, err := mapping.asPairs(what)
	if err != nil {
		return nil, err
	}

	values := map[string]*node{}
	for _, p := range pairs {
		name := text.CanonicalKey(p.key.scalar)
		if !slices.Contains(known, name) {
			return nil, p.key.errorf("unknown key %q in %s; %s", p.key.scalar, what, suggestKey(name, known))
		}
		_, repeated := values[name]
		if repeated && p.merged {
			continue
		}
		if repeated {
			return nil, p.key.errorf("key %q is given twice in %s", name, what)
		}
		values[name] = p.value
	}
	return values, nil
}

// suggestKey returns the advice that ends the error about an unknown key.
func suggestKey(unknown string, known []string) string {
	// Other tools say "image" for what Croft calls a base.
	if unknown == "image" && slices.Contains(known, "base") {
		return text.Suggest("base", known)
	}
	hasThatName := func(o option.Option[scale.Policy]) bool { return o.Name == unknown }
	isKeyOfScale := unknown == "schedule" || slices.ContainsFunc(scale.Options, hasThatName)
	if isKeyOfScale && slices.Contains(known, "scale") {
		return "it belongs under scale"
	}
	if (unknown == "labels" || unknown == "runner") && slices.Contains(known, "forge") {
		return "it belongs under forge"
	}
	if unknown == "token" && slices.Contains(known, "credential") {
		return "keep it out of the file: store it as FORGE_TOKEN with croft credential set, and name that in credential"
	}
	if slices.Contains(known, "days") && new(scale.Days).Set(unknown) == nil {
		return "put several days in brackets, as in days: [sat, sun]"
	}
	return text.Suggest(unknown, known)
}

// keysOfPart lets the table for a Whole include the keys of one of its parts. The function part
// finds that part in a Whole.
func keysOfPart[Whole, Part any](table []key[Part], part func(*Whole) *Part) []key[Whole] {
	keys := make([]key[Whole], len(table))
	for i, k := range table {
		keys[i] = key[Whole]{
			name:   k.name,
			doc:    k.doc,
			schema: k.schema,
			read: func(whole *Whole, value *node) error {
				return k.read(part(whole), value)
			},
		}
	}
	return keys
}

// keysOfOptions returns a key for each option in a table of options.
func keysOfOptions[T any](options option.Table[T]) []key[T] {
	keys := make([]key[T], len(options))
	for i, o := range options {
		keys[i] = key[T]{
			name:   o.Name,
			doc:    o.Doc,
			schema: optionSchema(o),
			read: func(target *T, value *node) error {
				return readOption(o, target, value)
			},
		}
	}
	return keys
}

func readOption[T any](o option.Option[T], target *T, value *node) error {
	typed, err := value.asText(o.Name)
	if err != nil {
		return err
	}
	if err := o.Field(target).Set(typed); err != nil {
		return value.locate(errors.Annotatef(err, "bad value for %s", o.Name))
	}
	return nil
}
