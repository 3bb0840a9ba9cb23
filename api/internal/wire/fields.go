package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// The functions in this file each copy one field between a value of core and a message, in either
// direction. So one list of calls does the work of both an encoder and a decoder, and the two
// cannot drift apart. Each takes a pointer to the value's field, and then to the message's.

// A direction says which way fields are copied.
type direction int

const (
	toMessage direction = iota
	fromMessage
)

// copyAsIs copies a field that has the same type on both sides.
func copyAsIs[T any](d direction, value, message *T) {
	if d == toMessage {
		*message = *value
	} else {
		*value = *message
	}
}

// copyWith copies a field with a pair of functions.
func copyWith[V, M any](d direction, value *V, message *M, encode func(V) M, decode func(M) V) {
	if d == toMessage {
		*message = encode(*value)
	} else {
		*value = decode(*message)
	}
}

// copyString copies a field of a named string type.
func copyString[V ~string](d direction, value *V, message *string) {
	if d == toMessage {
		*message = string(*value)
	} else {
		*value = V(*message)
	}
}

// copyStringMap copies a field of a named map type. Both sides then share the map.
func copyStringMap[V ~map[string]string](d direction, value *V, message *map[string]string) {
	if d == toMessage {
		*message = *value
	} else {
		*value = *message
	}
}

func copyInt(d direction, value *int, message *int32) {
	if d == toMessage {
		*message = int32(*value)
	} else {
		*value = int(*message)
	}
}

func copyTime(d direction, value *time.Time, message **timestamppb.Timestamp) {
	copyWith(d, value, message, EncodeTime, DecodeTime)
}

// copyOptional copies a field that the message leaves unset for the zero value.
func copyOptional[T comparable](d direction, value *T, message **T) {
	if d == toMessage {
		*message = Optional(*value)
	} else if *message != nil {
		*value = **message
	}
}

// copyOptionalString is copyOptional for a field of a named string type.
func copyOptionalString[V ~string](d direction, value *V, message **string) {
	if d == toMessage {
		*message = Optional(string(*value))
	} else if *message != nil {
		*value = V(**message)
	}
}

// nested returns the message in a field of another, ready for copying. For encoding, it puts a new
// message there. For decoding, an absent message reads as an empty one.
func nested[M any](d direction, field **M) *M {
	if d == toMessage {
		*field = new(M)
	}
	if *field == nil {
		return new(M)
	}
	return *field
}
