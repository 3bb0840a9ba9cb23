package text

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A view is a text with one kind of encoding undone. It remembers where each of its bytes came from.
type view struct {
	text string

	// sources has, for each byte, the bytes of the original that gave it. It is nil if the text is the original.
	sources []source
}

type source struct{ from, to int32 }

// span returns the part of the original that gave a part of the view, which is not empty.
func (v view) span(from, to int) (int, int) {
	if v.sources == nil {
		return from, to
	}
	return int(v.sources[from].from), int(v.sources[to-1].to)
}

// A decoder reads the escape that s begins with, and returns its meaning and its length.
type decoder func(s string) (meaning string, length int)

// decode returns a view of s in which the escapes that begin with one of some bytes are decoded.
func decode(s, escapes string, next decoder) view {
	if !strings.ContainsAny(s, escapes) {
		return view{text: s}
	}
	decoded := make([]byte, 0, len(s))
	sources := make([]source, 0, len(s))
	for i := 0; i < len(s); {
		meaning, length := s[i:i+1], 1
		if strings.IndexByte(escapes, s[i]) >= 0 {
			meaning, length = next(s[i:])
		}
		decoded = append(decoded, meaning...)
		for range len(meaning) {
			sources = append(sources, source{from: int32(i), to: int32(i + length)})
		}
		i += length
	}
	return view{text: string(decoded), sources: sources}
}

// withoutLineBreaks undoes the wrapping of base64 and of hexadecimal.
func withoutLineBreaks(s string) view {
	// Most texts are one line, which then need not be copied.
	return decode(strings.TrimRight(s, "\r\n"), "\r\n", func(string) (string, int) { return "", 1 })
}

// withoutPercentEncoding undoes the encoding of any part of a URL, whichever bytes its writer
// chose to escape. A plus may stand for itself or for a space, so all become spaces.
func withoutPercentEncoding(s string) view {
	return decode(s, "%+", func(s string) (string, int) {
		meaning, length := s[:1], 1
		if value, ok := number(s[1:], 2, 16); ok && s[0] == '%' {
			meaning, length = string([]byte{byte(value)}), 3
		}
		return strings.ReplaceAll(meaning, "+", " "), length
	})
}

// quoting has the bytes with which shells, programming languages and HTML begin to quote.
const quoting = `\'"&`

// withoutQuoting decodes escapes, and drops all quotes and backslashes, also those that were
// escaped. So a value comes out the same from every shell's trace, from JSON and from HTML.
func withoutQuoting(s string) view {
	return decode(s, quoting, func(s string) (string, int) {
		meaning, length := "", 1
		switch s[0] {
		case '\\':
			meaning, length = backslashEscape(s)
		case '&':
			meaning, length = htmlEntity(s)
		}
		if meaning == `\` || meaning == `'` || meaning == `"` {
			return "", length
		}
		return meaning, length
	})
}

func backslashEscape(s string) (meaning string, length int) {
	const surrogatePair = len(`\ud83d\ude00`)
	if len(s) >= surrogatePair && s[1] == 'u' && s[6:8] == `\u` {
		high, _ := number(s[2:], 4, 16)
		low, _ := number(s[8:], 4, 16)
		if utf16.IsSurrogate(rune(high)) {
			return string(utf16.DecodeRune(rune(high), rune(low))), surrogatePair
		}
	}
	value, multibyte, rest, err := strconv.UnquoteChar(s, '"')
	switch {
	case err != nil:
		// A shell puts a backslash before any character that is special to it.
		return "", 1
	case multibyte:
		return string(value), len(s) - len(rest)
	}
	return string([]byte{byte(value)}), len(s) - len(rest)
}

func htmlEntity(s string) (meaning string, length int) {
	const longest = len("&#x10FFFF;")
	end := strings.IndexByte(s[:min(len(s), longest)], ';') + 1
	if end == 0 {
		return "&", 1
	}
	meaning = html.UnescapeString(s[:end])
	if strings.HasSuffix(meaning, ";") && meaning != ";" {
		return "&", 1
	}
	return meaning, end
}

// number reads a number of so many digits from the start of s.
func number(s string, digits, base int) (value uint64, ok bool) {
	if len(s) < digits {
		return 0, false
	}
	value, err := strconv.ParseUint(s[:digits], base, 32)
	return value, err == nil
}
