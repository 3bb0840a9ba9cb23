package stack

import (
	"bytes"
	"encoding/json"
	"strings"
)

// decodeJSON decodes any JSON value. Numbers stay text, so that a long one loses no digits.
func decodeJSON(encoded []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return value, nil
}

// encodeJSON writes a string, or a value from decodeJSON, for people to read. Unlike json.Marshal,
// it does not escape <, > and &.
func encodeJSON(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Such a value always encodes.
	return strings.TrimSpace(encoded.String())
}
