package store

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"
)

// An ObjectMapping ties the keys of a JSON object, which one text column holds, to the fields of a
// T. The keys are part of the stored format, and the names and the nesting of the fields are not.
//
// A value that is zero or empty is left out, and a key that the mapping lacks is passed over. A
// time is stored as a Timestamp, and a duration in milliseconds.
type ObjectMapping[T any] struct {
	bind func(*T) []Binding

	// positions has the index of each key among the bindings.
	positions map[string]int
}

// NewObjectMapping returns the mapping that bind describes. Each target must be a pointer or an
// OptionalObject, and bind must always return the same names in the same order.
func NewObjectMapping[T any](bind func(*T) []Binding) ObjectMapping[T] {
	positions := map[string]int{}
	for i, binding := range bind(new(T)) {
		positions[binding.name] = i
	}
	return ObjectMapping[T]{bind: bind, positions: positions}
}

// Of returns the JSON object of one row. Reading it sets only the fields whose keys are stored.
func (m ObjectMapping[T]) Of(row *T) *Object {
	return &Object{bindings: m.bind(row), positions: m.positions}
}

// Optional returns the target for a key whose value is an object of its own. The key is left out
// while the pointer is nil.
func (m ObjectMapping[T]) Optional(pointer **T) OptionalObject {
	return optionalObject[T]{mapping: m, pointer: pointer}
}

// An OptionalObject is a nested object that may be absent.
type OptionalObject interface {
	// present returns the object, or nil.
	present() *Object

	// create makes the object present and empty, and returns it.
	create() *Object
}

type optionalObject[T any] struct {
	mapping ObjectMapping[T]
	pointer **T
}

func (o optionalObject[T]) present() *Object {
	if *o.pointer == nil {
		return nil
	}
	return o.mapping.Of(*o.pointer)
}

func (o optionalObject[T]) create() *Object {
	*o.pointer = new(T)
	return o.mapping.Of(*o.pointer)
}

// An Object is a Field that holds some variables as one JSON object.
type Object struct {
	bindings  []Binding
	positions map[string]int
}

// Value encodes the object for its column.
func (o *Object) Value() (driver.Value, error) {
	encoded, err := json.Marshal(o, jsontext.AllowInvalidUTF8(true))
	return string(encoded), errors.Trace(err)
}

// Scan decodes the object from its column.
func (o *Object) Scan(source any) error {
	encoded, ok := source.(string)
	if !ok {
		return fmt.Errorf("a %T is not text", source)
	}
	return errors.Trace(json.Unmarshal([]byte(encoded), o))
}

// MarshalJSONTo writes each key whose value is not empty.
func (o *Object) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, binding := range o.bindings {
		if pointsToEmpty(binding.target) {
			continue
		}
		if err := encoder.WriteToken(jsontext.String(binding.name)); err != nil {
			return err
		}
		if err := encodeValue(encoder, binding.target); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom reads each key into its variable.
func (o *Object) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	opening, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '{' {
		return fmt.Errorf("%v is not an object", opening)
	}
	for decoder.PeekKind() != '}' {
		if err := o.decodeMember(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

func (o *Object) decodeMember(decoder *jsontext.Decoder) error {
	quotedKey, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	// No key of a mapping needs an escape, so the quotes are all that there is to take off.
	position, known := o.positions[string(quotedKey[1:len(quotedKey)-1])]
	if !known {
		return decoder.SkipValue()
	}
	return decodeValue(decoder, o.bindings[position].target)
}

func pointsToEmpty(target any) bool {
	switch target := target.(type) {
	case *time.Time:
		return target.IsZero()
	case OptionalObject:
		return target.present() == nil
	}
	value := reflect.ValueOf(target).Elem()
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}

func encodeValue(encoder *jsontext.Encoder, target any) error {
	switch target := target.(type) {
	case *time.Time:
		return encoder.WriteToken(jsontext.Int(target.UnixMilli()))
	case *time.Duration:
		return encoder.WriteToken(jsontext.Int(target.Milliseconds()))
	case OptionalObject:
		return target.present().MarshalJSONTo(encoder)
	default:
		return json.MarshalEncode(encoder, target)
	}
}

func decodeValue(decoder *jsontext.Decoder, target any) error {
	switch target := target.(type) {
	case *time.Time:
		milliseconds, err := decodeInteger(decoder)
		*target = Timestamp(milliseconds).Time()
		return err
	case *time.Duration:
		milliseconds, err := decodeInteger(decoder)
		*target = time.Duration(milliseconds) * time.Millisecond
		return err
	case OptionalObject:
		return target.create().UnmarshalJSONFrom(decoder)
	default:
		return json.UnmarshalDecode(decoder, target)
	}
}

func decodeInteger(decoder *jsontext.Decoder) (int64, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return 0, err
	}
	if token.Kind() != '0' {
		return 0, fmt.Errorf("%v is not a number", token)
	}
	return token.Int(), nil
}
