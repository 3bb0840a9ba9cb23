package text

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// A needle is one form of a secret, as a fixed string to search for.
type needle struct {
	text string

	// leaksBefore and leaksAfter are only for base64. Each is set if the character on that side of
	// a match has some bits of the secret too, and so must be hidden with the match.
	leaksBefore bool
	leaksAfter  bool

	// minHiddenPrefix is for a piece of a stream that ends with only the beginning of the needle.
	// That beginning is hidden if it has at least so many bytes.
	minHiddenPrefix int
}

// literalNeedles returns the secret itself, its most usual escaped forms, and each of its lines.
//
// The decoded views find the escaped forms too, but not the white space or the quotes at a secret's
// ends, nor a secret that is too short without its quotes.
func literalNeedles(secret string) []needle {
	asJSON, _ := json.Marshal(secret) // A string always encodes.
	forms := []string{
		secret,
		withoutOuterQuotes(string(asJSON)),
		withoutOuterQuotes(strconv.Quote(secret)),
		url.QueryEscape(secret),
	}
	return needlesFor(append(forms, trimmedLines(secret)...)...)
}

// trimmedLines returns the lines of a secret without the white space around each. A log is masked
// line by line, and a program may indent each line or print something before it.
func trimmedLines(secret string) []string {
	var lines []string
	for line := range strings.Lines(secret) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func withoutOuterQuotes(quoted string) string {
	return quoted[1 : len(quoted)-1]
}

// needlesFor returns a needle for each form that is long enough to be masked.
func needlesFor(forms ...string) []needle {
	var needles []needle
	for _, form := range forms {
		if len(form) >= minSecretBytes {
			needles = append(needles, needle{text: form, minHiddenPrefix: minSecretBytes})
		}
	}
	return needles
}

var quoteRemover = strings.NewReplacer(`\`, "", `'`, "", `"`, "")

// unquotedNeedles returns what is left of the secret in the view withoutQuoting. There are two
// forms, because a part of the secret may itself look like an escape, such as \n or &amp;.
func unquotedNeedles(secret string) []needle {
	// If the text has escaped such a part, the view undoes only that escaping.
	ifEscaped := quoteRemover.Replace(secret)

	// If the text has such a part as it is, the view decodes the part.
	ifNotEscaped := withoutQuoting(secret).text

	return needlesFor(ifEscaped, ifNotEscaped)
}

// percentDecodedNeedle returns the secret as it is in the view withoutPercentEncoding, where every
// plus has become a space.
func percentDecodedNeedle(secret string) needle {
	return needle{text: strings.ReplaceAll(secret, "+", " "), minHiddenPrefix: minSecretBytes}
}

// hexNeedles returns the secret in hexadecimal, in lower case and in upper case.
func hexNeedles(secret string) []needle {
	lower := hex.EncodeToString([]byte(secret))
	minHiddenPrefix := hex.EncodedLen(minSecretBytes)
	return []needle{
		{text: lower, minHiddenPrefix: minHiddenPrefix},
		{text: strings.ToUpper(lower), minHiddenPrefix: minHiddenPrefix},
	}
}

// base64Needles returns the secret in both alphabets of base64.
//
// Base64 encodes three bytes at a time. So a secret inside a longer text, as in "user:secret", has
// three forms in each alphabet, by how many bytes of its first group come before it.
func base64Needles(secret string) []needle {
	const bytesPerGroup = 3
	var needles []needle
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for bytesBefore := range bytesPerGroup {
			needles = append(needles, base64Needle(secret, alphabet, bytesBefore))
		}
	}
	return needles
}

// base64Needle returns the characters that depend on the secret alone, when it is encoded after
// some unknown bytes. A character at either end may mix the secret's bits with its neighbour's, and
// is then no part of the needle.
func base64Needle(secret string, alphabet *base64.Encoding, bytesBefore int) needle {
	const bitsPerByte, bitsPerCharacter = 8, 6
	encoded := alphabet.EncodeToString(append(make([]byte, bytesBefore), secret...))

	// The secret has the bits from startBit up to endBit. The needle has the characters that lie
	// wholly between the two, so its start is rounded up and its end is rounded down.
	startBit := bitsPerByte * bytesBefore
	endBit := startBit + bitsPerByte*len(secret)
	start := (startBit + bitsPerCharacter - 1) / bitsPerCharacter
	end := endBit / bitsPerCharacter

	return needle{
		text:            encoded[start:end],
		leaksBefore:     startBit%bitsPerCharacter != 0,
		leaksAfter:      endBit%bitsPerCharacter != 0,
		minHiddenPrefix: minSecretBytes,
	}
}

// isBase64 reports whether a character is in either alphabet of base64.
func isBase64(c byte) bool {
	const alphabets = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"
	return strings.ContainsRune(alphabets, rune(c))
}
