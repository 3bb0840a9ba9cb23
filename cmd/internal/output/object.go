package output

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Message wraps a protobuf message so that it can be encoded as a part of other data. The
// encoding has the API's field names, and every field except the optional ones that are unset.
type Message struct{ proto.Message }

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	options := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}
	return options.Marshal(m.Message)
}

// Messages wraps each of the messages. The result is never nil, so no messages encode as [].
func Messages[M proto.Message](messages []M) []Message {
	wrapped := make([]Message, len(messages))
	for i, message := range messages {
		wrapped[i] = Message{Message: message}
	}
	return wrapped
}

// Object is a JSON object that a command puts together from messages and other values.
type Object map[string]any

// List returns an object with one key, whose value is the list of the messages.
func List[M proto.Message](key string, messages []M) Object {
	return Object{key: Messages(messages)}
}

// Fields returns a message's fields as an object, so that keys can be added and dropped.
func Fields(message proto.Message) Object {
	// The message has come over the wire, so it is valid, and neither step can fail.
	encoded, _ := Message{Message: message}.MarshalJSON()
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(encoded, &fields)

	object := Object{}
	for key, value := range fields {
		object[key] = value
	}
	return object
}

// With sets a key in the object itself, and returns the object.
func (o Object) With(key string, value any) Object {
	o[key] = value
	return o
}

// Without drops a key from the object itself, and returns the object.
func (o Object) Without(key string) Object {
	delete(o, key)
	return o
}
