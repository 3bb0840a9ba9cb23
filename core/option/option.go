// Package option reads and writes the fields of a struct as keys with values in text.
//
// It is not offered to other programs.
package option

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Value is a field as text.
type Value interface {
	Set(string) error
	String() string
}

// Option is one field of a T.
type Option[T any] struct {
	Name, Default, Doc string
	Field              func(*T) Value
}

// Table is all the options of a T.
type Table[T any] []Option[T]

// Defaults returns a T with no option set.
func (t Table[T]) Defaults() (v T) {
	for _, o := range t {
		_ = o.Field(&v).Set(o.Default) // a test reads each
	}
	return v
}

// Encode returns every option. Those with their default are there too, so that what is
// stored stays the same if a default changes.
func (t Table[T]) Encode(v T) map[string]string {
	values := make(map[string]string, len(t))
	for _, o := range t {
		values[o.Name] = o.Field(&v).String()
	}
	return values
}

// Decode reads options. Those that are left out have their defaults.
func (t Table[T]) Decode(values map[string]string) (v T, err error) {
	names, given := make([]string, len(t)), 0
	for i, o := range t {
		value, ok := values[o.Name]
		if names[i] = o.Name; ok {
			given++
		} else {
			value = o.Default
		}
		if err := o.Field(&v).Set(value); err != nil {
			return v, errors.Annotatef(err, "bad value for %s", o.Name)
		}
	}
	if given == len(values) {
		return v, nil
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return slices.Contains(names, name) })
	return v, errors.Errorf("unknown key %q; %s", unknown[0], text.Suggest(unknown[0], names))
}
