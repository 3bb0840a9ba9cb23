package output

import (
	"iter"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
)

// A Stream is a list whose items arrive while it is encoded, so that it need not fit in memory.
// If it yields an error, Encode returns that, and leaves text that does not parse.
type Stream[T any] iter.Seq2[T, error]

// MarshalJSONTo implements jsonv2.MarshalerTo.
func (s Stream[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for item, err := range s {
		if err != nil {
			return sourceError{cause: err}
		}
		if err := jsonv2.MarshalEncode(encoder, item); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// A sourceError marks an error that a Stream has yielded, which is no fault of the encoding.
type sourceError struct{ cause error }

func (e sourceError) Error() string { return e.cause.Error() }

// StreamOf returns a stream of items that are all in memory.
func StreamOf[T any](items []T) Stream[T] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Where returns a stream of the items that keep accepts, and of any error.
func (s Stream[T]) Where(keep func(T) bool) Stream[T] {
	return func(yield func(T, error) bool) {
		for item, err := range s {
			if err == nil && !keep(item) {
				continue
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

// StreamedMessages is Messages for a stream.
func StreamedMessages[M proto.Message](messages Stream[M]) Stream[Message] {
	return func(yield func(Message, error) bool) {
		for message, err := range messages {
			if !yield(Message{Message: message}, err) {
				return
			}
		}
	}
}
