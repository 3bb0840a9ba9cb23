// Package output prints data as a table, as JSON or as YAML.
package output

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Format is the value of the flag --format.
type Format string

// The formats.
const (
	AsTable Format = "table"
	AsJSON  Format = "json"
	AsYAML  Format = "yaml"

	// asLine is JSON on one line.
	asLine Format = "line"
)

// Formats lists the formats.
func Formats() []Format { return []Format{AsTable, AsJSON, AsYAML} }

// Streamed returns the format for each of many values that follow one another.
func (f Format) Streamed() Format {
	if f == AsJSON {
		return asLine
	}
	return f
}

// Set implements pflag.Value.
func (f *Format) Set(s string) error {
	if !slices.Contains(Formats(), Format(s)) {
		return errors.New("choose from table, json, yaml")
	}
	*f = Format(s)
	return nil
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "table|json|yaml" }

// Message is a protobuf message inside other data. It has the API's field names,
// and every field but those that are optional and unset.
type Message struct{ proto.Message }

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m.Message)
}

// Object is data that is put together from messages and other values.
type Object map[string]any

// Fields returns a message as an object, to be added to.
func Fields(m proto.Message) Object {
	var fields map[string]json.RawMessage
	data, _ := Message{Message: m}.MarshalJSON() // what came over the wire encodes
	_ = json.Unmarshal(data, &fields)
	object := Object{}
	for key, value := range fields {
		object[key] = value
	}
	return object
}

// With sets a key, and returns the object.
func (o Object) With(key string, value any) Object {
	o[key] = value
	return o
}

// Without drops a key, and returns the object.
func (o Object) Without(key string) Object {
	delete(o, key)
	return o
}

// Messages returns messages as a list inside other data.
func Messages[M proto.Message](messages []M) []Message {
	list := make([]Message, len(messages))
	for i, m := range messages {
		list[i] = Message{Message: m}
	}
	return list
}

// List returns messages as an object with one key.
func List[M proto.Message](key string, messages []M) Object { return Object{key: Messages(messages)} }

// Encode writes data, which may be a protobuf message, as JSON or as YAML.
func Encode(w io.Writer, format Format, data any) error {
	if m, ok := data.(proto.Message); ok {
		data = Message{Message: m}
	}
	if format == AsJSON || format == asLine {
		layout := jsontext.WithIndent("  ")
		if format == asLine {
			layout = jsontext.Multiline(false)
		}
		// A long list is written as it is encoded.
		if err := jsonv2.MarshalWrite(w, data, jsonv2.Deterministic(true), layout, jsontext.AllowInvalidUTF8(true)); err != nil {
			return errors.Trace(err)
		}
		_, err := io.WriteString(w, "\n")
		return errors.Trace(err)
	}
	var buffer bytes.Buffer
	if err := Encode(&buffer, AsJSON, data); err != nil {
		return err
	}
	return writeYAML(w, &buffer)
}
