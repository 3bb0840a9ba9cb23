package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file as editors save it: in UTF-8, or in UTF-16 with a byte-order
// mark. It drops the byte-order mark, and turns every kind of line ending into "\n".
func Decode(data []byte) (string, error) {
	decoded, err := DecodeKeepingLineEndings(data)
	if err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded), nil
}

// DecodeKeepingLineEndings is Decode for a format in which a carriage return can be part of a
// value.
func DecodeKeepingLineEndings(data []byte) (string, error) {
	// Without a byte-order mark the bytes pass unchanged, and are checked below.
	decoder := unicode.BOMOverride(encoding.Nop.NewDecoder())
	decoded, _, err := transform.Bytes(decoder, data)
	if err != nil || !utf8.Valid(decoded) || bytes.ContainsRune(decoded, 0) {
		return "", errors.New("the file is not text; save it as UTF-8")
	}
	return string(decoded), nil
}
