// Package wire converts the values of core to protobuf messages, and back, for both the server and
// its clients.
//
// A function EncodeX makes a message, and DecodeX reads one. What users and executors send is
// checked, and so decoding it can fail. What a controller sends to an agent is read leniently,
// since the controller may be of a later release. To carry a new field of a machine, see machine.go.
package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// Each converts every item of a list. An empty list gives nil.
func Each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// TryEach converts every item of a list, and stops at the first error.
func TryEach[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	var all []To
	for _, item := range items {
		converted, err := convert(item)
		if err != nil {
			return nil, err
		}
		all = append(all, converted)
	}
	return all, nil
}

// Optional returns the value for an optional field of a message: nil for the zero value, so that
// the field is left out of a user's JSON.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value)
}

// EncodeTime converts a time. The zero time gives nil.
func EncodeTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// DecodeTime converts a time. Nil gives the zero time.
func DecodeTime(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
