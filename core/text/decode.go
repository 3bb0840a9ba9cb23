package text

import (
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads a file as editors save it: UTF-8, or UTF-16 with a byte-order
// mark, with either kind of line ending.
func Decode(data []byte) (string, error) {
	decoded, err := DecodeKeepingLineEndings(data)
	if err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded), nil
}

// DecodeKeepingLineEndings is Decode for a format in which a carriage return can be part of a value.
func DecodeKeepingLineEndings(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || !utf8.Valid(decoded) || strings.ContainsRune(string(decoded), 0) {
		return "", errors.New("the file is not text; save it as UTF-8")
	}
	return string(decoded), nil
}
