package text

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// literalNeedles returns the secret, each of its lines, and its most usual escaped forms. Other
// searches find those forms too, but only this one follows them from one piece of a stream to the next.
func literalNeedles(secret string) []needle {
	asJSON, _ := json.Marshal(secret) // a string always encodes
	asGo := strconv.Quote(secret)
	forms := []string{secret, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1], url.QueryEscape(secret)}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minSecret {
			forms = append(forms, line)
		}
	}
	needles := make([]needle, len(forms))
	for i, form := range forms {
		needles[i] = needle{text: form, telling: minSecret}
	}
	return needles
}

// unquotedNeedles returns what is left of the secret in a text without quoting. That depends on
// whether its own backslashes and entities were escaped there.
func unquotedNeedles(secret string) []needle {
	var needles []needle
	for _, form := range []string{quoteRemover.Replace(secret), withoutQuoting(secret).text} {
		if len(form) >= minSecret {
			needles = append(needles, needle{text: form})
		}
	}
	return needles
}

var quoteRemover = strings.NewReplacer(`\`, "", `'`, "", `"`, "")

// encodedNeedles returns the secret in hexadecimal and in both alphabets of base64.
//
// Base64 encodes three bytes at a time, so a secret inside a longer text, as in "user:secret", has
// three forms, by how many bytes come before it. Each needle has the characters that depend on
// the secret alone.
func encodedNeedles(secret string) []needle {
	const bitsPerCharacter = 6
	inHex := hex.EncodeToString([]byte(secret))
	needles := []needle{{text: inHex, telling: 2 * minSecret}, {text: strings.ToUpper(inHex), telling: 2 * minSecret}}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, shift), secret...))
			firstBit, endBit := 8*shift, 8*(shift+len(secret))
			first, end := (firstBit+bitsPerCharacter-1)/bitsPerCharacter, endBit/bitsPerCharacter
			needles = append(needles, needle{text: encoded[first:end], before: shift > 0, after: end < len(encoded), telling: minSecret})
		}
	}
	return needles
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("+/-_", c) >= 0
}

// Each of these has one group, which is the secret part of a URL.
var (
	// A password may have a slash that was not escaped, but digits and a slash are a port.
	urlPassword = Pattern(`://[^\s/:@"\[]*:([^\s/"]+|\d*[^\s\d/"?#,)'][^\s"@]*)@`)

	// A forge's token may be the user's name, with no password. No person has so long a name.
	urlToken = Pattern(`https?://([^\s/:@"]{20,})(?::[^\s/@"]*)?@`)

	// These are the parameters of a module's source that carry a key.
	urlKey = Pattern(`[?&](?:sshkey|aws_access_key_secret|aws_access_token)=([^\s&"']+)`)
)

func (h *marks) hideURLPasswords(s string) {
	if strings.Contains(s, "://") && strings.Contains(s, "@") {
		for _, match := range urlPassword().FindAllStringSubmatchIndex(s, -1) {
			// An image's tag and digest look the same, as in docker://debian:12@sha256:...
			if !strings.HasPrefix(s[match[1]:], "sha256:") {
				h.hide(match[2], match[3])
			}
		}
		for _, match := range urlToken().FindAllStringSubmatchIndex(s, -1) {
			h.hide(match[2], match[3])
		}
	}
	if strings.Contains(s, "sshkey=") || strings.Contains(s, "aws_access_") {
		for _, match := range urlKey().FindAllStringSubmatchIndex(s, -1) {
			h.hide(match[2], match[3])
		}
	}
}
