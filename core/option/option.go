// Package option reads and writes the fields of a struct as keys with values in text. A pool's
// keys, such as heal-after, are typed, sent and stored in that form.
//
// Begin with [Table], which lists the keys of one struct. The other files have the types of value.
//
// Programs of different releases exchange these keys, so a table keeps two promises. What a later
// release has stored or sent can be read, though it has keys that this release lacks. And a new
// key is not written while it has its default, so nothing changes for those who do not use it.
//
// It is not offered to other programs.
package option

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Value reads and writes one field as text.
type Value interface {
	// Set parses the text into the field.
	Set(string) error

	// String returns the field in the one form in which it is stored and compared.
	String() string
}

// Option is the key for one field of a T.
type Option[T any] struct {
	// Name is the key as a user types it.
	Name string

	// Default is the value of a key that is left out. Unless AlwaysEncoded is set, it must never
	// change once it is released, because stored definitions leave the key out to mean it.
	Default string

	// Doc describes the key in the manual and in the fleet file's schema.
	Doc string

	// AlwaysEncoded has Encode write the key even when it has its default. It is for the keys
	// that every release knows. A new key must not set it: earlier controllers refuse a request
	// with a key that they do not know.
	AlwaysEncoded bool

	// Field returns the field of a T that the key sets.
	Field func(*T) Value
}

// Table lists all the options of a T.
type Table[T any] []Option[T]

// Defaults returns a T in which every option has its default.
func (t Table[T]) Defaults() T {
	var defaults T
	for _, o := range t {
		// The package that declares a table tests that each default can be read.
		_ = o.Field(&defaults).Set(o.Default)
	}
	return defaults
}

// Encode returns the options of v as they are stored and sent. An option that has its default
// is left out, unless it is AlwaysEncoded.
func (t Table[T]) Encode(v T) map[string]string {
	values := make(map[string]string, len(t))
	for _, o := range t {
		value := o.Field(&v).String()
		if o.AlwaysEncoded || value != o.encodedDefault() {
			values[o.Name] = value
		}
	}
	return values
}

// EncodeInto adds the options of v to other keys, each with a prefix before its name.
func (t Table[T]) EncodeInto(keys map[string]string, prefix string, v T) {
	for name, value := range t.Encode(v) {
		keys[prefix+name] = value
	}
}

// Cut is the reverse of EncodeInto. It deletes the keys that it has read, and reports whether there were any.
func (t Table[T]) Cut(keys map[string]string, prefix string) (_ T, isFound bool, _ error) {
	values := map[string]string{}
	for _, o := range t {
		if value, isGiven := keys[prefix+o.Name]; isGiven {
			values[o.Name] = value
			delete(keys, prefix+o.Name)
		}
	}
	decoded, err := t.Decode(values)
	return decoded, len(values) > 0, err
}

// encodedDefault returns the default as Encode would write it: "1m" for a Default of "60s".
func (o Option[T]) encodedDefault() string {
	defaults := Table[T]{o}.Defaults()
	return o.Field(&defaults).String()
}

// Decode reads options that a controller has stored or sent. It skips the keys that it does not
// know, since a later release may have written them. Options that are left out have their
// defaults. For what a user has given, use Parse.
func (t Table[T]) Decode(values map[string]string) (T, error) {
	var decoded T
	for _, o := range t {
		value, given := values[o.Name]
		if !given {
			value = o.Default
		}
		if err := o.Field(&decoded).Set(value); err != nil {
			return decoded, errors.Annotatef(err, "bad value for %s", o.Name)
		}
	}
	return decoded, nil
}

// Parse reads options that a user has given. Unlike Decode, it refuses a key that it does not
// know, because the user would otherwise believe that the key is obeyed.
func (t Table[T]) Parse(values map[string]string) (T, error) {
	parsed, err := t.Decode(values)
	if err != nil {
		return parsed, err
	}

	known := t.names()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return parsed, errors.Errorf("unknown key %q; %s", name, text.Suggest(name, known))
		}
	}
	return parsed, nil
}

func (t Table[T]) names() []string {
	names := make([]string, len(t))
	for i, o := range t {
		names[i] = o.Name
	}
	return names
}
