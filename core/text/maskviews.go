package text

import (
	"encoding/hex"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// The bytes with which an escape of each family can begin.
const (
	lineBreaks            = "\r\n"
	percentEncodingStarts = "%+"

	// quotingStarts covers shells, programming languages and HTML.
	quotingStarts = `\'"&`
)

// A view is a text with one family of encodings undone. It remembers where each of its bytes came
// from, so that a match in the view can be hidden in the original.
type view struct {
	text string

	// origins has, for each byte of the view, the bytes of the original that gave it. It is nil if
	// every byte is where it was in the original.
	origins []byteOrigin
}

// A byteOrigin is a span in half the memory. A view has one for each of its bytes, and the text can
// be a whole state file.
type byteOrigin struct {
	start, end int32
}

// origin returns the part of the original text that gave a part of the view. That part of the view
// must not be empty.
func (v view) origin(part span) span {
	if v.origins == nil {
		return part
	}
	return span{start: int(v.origins[part.start].start), end: int(v.origins[part.end-1].end)}
}

// unchanged returns a view of s in which nothing is decoded.
func unchanged(s string) view {
	return view{text: s}
}

// withoutLineBreaks returns a view of s that undoes the wrapping of base64 and of hexadecimal.
func withoutLineBreaks(s string) view {
	// Most texts are one line. With its last line break trimmed, such a text need not be copied.
	return decodeEscapes(strings.TrimRight(s, lineBreaks), lineBreaks, dropByte)
}

// withoutPercentEncoding returns a view of s that undoes the encoding of any part of a URL,
// whichever bytes its writer chose to escape.
func withoutPercentEncoding(s string) view {
	return decodeEscapes(s, percentEncodingStarts, readPercentEscape)
}

// withoutQuoting returns a view of s in which escapes are decoded, and all quotes and backslashes
// are dropped, even the ones that were escaped. So a value comes out the same from every shell's
// trace, from JSON and from HTML.
func withoutQuoting(s string) view {
	return decodeEscapes(s, quotingStarts, readQuoting)
}

// These patterns match the beginning of an escape at the end of a text.
var (
	percentEscapeBeginning = Pattern(`%[[:xdigit:]]?$`)

	quotingBeginning = Pattern(`(?:` +
		`\\u[dD][89abAB][[:xdigit:]]{2}(?:\\(?:u[[:xdigit:]]{0,3})?)?` + // of a surrogate pair
		`|\\(?:[0-7]{1,2}|x[[:xdigit:]]?|u[[:xdigit:]]{0,3}|U[[:xdigit:]]{0,7})?` + // of any other backslash's escape
		`|&[#[:alnum:]]{0,8}` + // of an entity
		`)$`)
)

// cutPercentEscape returns the beginning of a percent escape with which s ends, or "".
func cutPercentEscape(s string) string {
	return findAtEnd(percentEscapeBeginning(), s)
}

// cutQuoting returns the beginning of a backslash's escape or of an entity with which s ends, or
// "".
func cutQuoting(s string) string {
	return findAtEnd(quotingBeginning(), s)
}

// findAtEnd looks only at as many of the last bytes of s as the longest escape has.
func findAtEnd(pattern *regexp.Regexp, s string) string {
	return pattern.FindString(s[max(0, len(s)-surrogatePairLength):])
}

// An escapeReader reads the escape that s begins with. It returns what the escape stands for, and
// how many bytes of s it takes up, which is at least one.
type escapeReader func(s string) (meaning string, length int)

// decodeEscapes returns a view of s. Wherever s has one of the bytes in escapeStarts, readEscape
// says what the view has. Every other byte is copied.
func decodeEscapes(s, escapeStarts string, readEscape escapeReader) view {
	if !strings.ContainsAny(s, escapeStarts) {
		return unchanged(s)
	}

	decoded := make([]byte, 0, len(s))
	origins := make([]byteOrigin, 0, len(s))
	for start := 0; start < len(s); {
		meaning, length := s[start:start+1], 1
		if strings.IndexByte(escapeStarts, s[start]) >= 0 {
			meaning, length = readEscape(s[start:])
		}

		end := start + length
		decoded = append(decoded, meaning...)
		for range len(meaning) {
			origins = append(origins, byteOrigin{start: int32(start), end: int32(end)})
		}
		start = end
	}
	return view{text: string(decoded), origins: origins}
}

// dropByte is the escapeReader for a byte that stands for nothing.
func dropByte(string) (meaning string, length int) {
	return "", 1
}

// readPercentEscape is the escapeReader for "%2F" and "+". A plus may stand for itself or for a
// space, so every plus becomes a space, even one that was escaped.
func readPercentEscape(s string) (meaning string, length int) {
	const escapeLength = len("%2F")
	if s[0] == '+' {
		return " ", 1
	}
	if len(s) < escapeLength {
		return "%", 1
	}
	decoded, err := hex.DecodeString(s[1:escapeLength])
	if err != nil {
		return "%", 1
	}
	return strings.ReplaceAll(string(decoded), "+", " "), escapeLength
}

// readQuoting is the escapeReader for a quote, a backslash's escape, and an entity of HTML.
func readQuoting(s string) (meaning string, length int) {
	switch s[0] {
	case '\\':
		meaning, length = readBackslashEscape(s)
	case '&':
		meaning, length = readHTMLEntity(s)
	default:
		return dropByte(s)
	}
	if meaning == `\` || meaning == `'` || meaning == `"` {
		return "", length
	}
	return meaning, length
}

// readBackslashEscape is the escapeReader for the escapes of Go, C and JSON, such as \n, \303 and
// \u00e9.
func readBackslashEscape(s string) (meaning string, length int) {
	if character, ok := readSurrogatePair(s); ok {
		return string(character), surrogatePairLength
	}

	value, isCharacter, rest, err := strconv.UnquoteChar(s, '"')
	if err != nil {
		// A shell puts a backslash before any character that is special to it.
		return dropByte(s)
	}
	length = len(s) - len(rest)
	if isCharacter {
		return string(value), length
	}

	// An escape in octal or hexadecimal gives one byte, which may be a part of a character.
	return string([]byte{byte(value)}), length
}

const (
	codeUnitLength      = len(`\ud83d`)
	surrogatePairLength = 2 * codeUnitLength
)

// readSurrogatePair reads a character that JSON has written as two halves, such as \ud83d\ude00,
// if s begins with one. Package strconv does not read that form.
func readSurrogatePair(s string) (character rune, ok bool) {
	if len(s) < surrogatePairLength {
		return 0, false
	}
	first, firstIsEscape := strings.CutPrefix(s[:codeUnitLength], `\u`)
	second, secondIsEscape := strings.CutPrefix(s[codeUnitLength:surrogatePairLength], `\u`)
	if !firstIsEscape || !secondIsEscape {
		return 0, false
	}

	// What is not a number parses as 0, which is no surrogate.
	high, _ := strconv.ParseUint(first, 16, 16)
	low, _ := strconv.ParseUint(second, 16, 16)
	return utf16.DecodeRune(rune(high), rune(low)), utf16.IsSurrogate(rune(high))
}

// readHTMLEntity is the escapeReader for an entity such as &amp; or &#39;. An ampersand that begins
// no entity stands for itself.
func readHTMLEntity(s string) (meaning string, length int) {
	const longestEntity = len("&#x10FFFF;")
	name, _, hasSemicolon := strings.Cut(s[:min(len(s), longestEntity)], ";")
	if !hasSemicolon {
		return "&", 1
	}
	entity := s[:len(name)+1]

	// If the semicolon is still there, it did not end an entity, unless that was &#59; itself.
	meaning = html.UnescapeString(entity)
	if strings.HasSuffix(meaning, ";") && meaning != ";" {
		return "&", 1
	}
	return meaning, len(entity)
}
