package text

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxLine = 600

	// Masking a shorter value would shred the message, and give the value away
	// by the holes that it left.
	minSecret = 4
)

var terminalEscape = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]`)

// Line turns text from outside into one bounded line that cannot steer a
// terminal.
func Line(s string) string {
	s = terminalEscape.ReplaceAllString(strings.ToValidUTF8(s, "?"), "")
	words := strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	line := strings.Join(words, " ")
	if runes := []rune(line); len(runes) > maxLine {
		return string(runes[:maxLine-1]) + "…"
	}
	return line
}

// Mask hides each secret in s, also where it is quoted or encoded in one of the
// usual ways, and each line of a secret that has several.
func Mask(s string, secrets ...string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		forms = append(forms, secret, string(quoted[1:len(quoted)-1]),
			url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)))
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if len(line) >= minSecret {
				forms = append(forms, line)
			}
		}
	}
	// The longest go first, in case one secret holds another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		s = strings.ReplaceAll(s, form, "***")
	}
	return s
}
