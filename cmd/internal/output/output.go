// Package output prints data as a table, as JSON or as YAML. It knows nothing of what the data
// means: package view does. Begin with Encode, which writes for programs, and with Table, which
// writes for people.
package output

import (
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"
)

// Encode writes data, which may be a protobuf message, as JSON or as YAML. The format must not be
// AsTable.
func Encode(w io.Writer, format Format, data any) error {
	if message, ok := data.(proto.Message); ok {
		data = Message{Message: message}
	}

	switch format {
	case AsJSON:
		return writeJSON(w, data, jsontext.WithIndent("  "))
	case asJSONLine:
		return writeJSON(w, data, jsontext.Multiline(false))
	default:
		return writeYAML(w, data)
	}
}

// writeJSON writes data and a newline. It uses version 2 of the JSON package, which writes a long
// list while it is encoding it, and does not first gather the whole text in memory.
func writeJSON(w io.Writer, data any, layout jsontext.Options) error {
	err := jsonv2.MarshalWrite(w, data, layout, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if failed, ok := errors.AsType[sourceError](err); ok {
		return failed.cause
	}
	if err != nil {
		return errors.Trace(err)
	}
	_, err = io.WriteString(w, "\n")
	return errors.Trace(err)
}
