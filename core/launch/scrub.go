package launch

import (
	"strings"

	"github.com/croftworks/croft/core/text"
)

// userDataBeginInBase64 is the start of all user data, "#!/bin/sh\n# croft ", in base64.
const userDataBeginInBase64 = "IyEvYmluL3NoCiMgY3JvZnQg"

// A cloud may echo user data in any quoting, cut short, or in base64.
const (
	// plainUserData matches from the first line up to the closing comment or, if that was cut off,
	// to the end of the text. The line break after the first line may be escaped, in up to four
	// characters.
	plainUserData = `(?s:(?:#!/bin/sh.{0,4})?` + userDataBegin + `(?:.*?` + userDataEnd + `|.*))`

	base64UserData = userDataBeginInBase64 + `[A-Za-z0-9+/=\n]*`
)

var userDataPattern = text.Pattern(plainUserData + "|" + base64UserData)

// Scrub turns what a cloud said into one line that has no user data and none of the secrets.
func Scrub(said string, secrets ...string) string {
	return text.Line(withoutSecrets(said, secrets))
}

// ScrubLines is Scrub for a text whose lines are to stay apart. It leaves out empty lines.
func ScrubLines(said string, secrets ...string) []string {
	var lines []string
	for rawLine := range strings.Lines(withoutSecrets(said, secrets)) {
		if line := text.Line(rawLine); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func withoutSecrets(said string, secrets []string) string {
	// Colours are removed first. A colour code inside a secret would keep the mask from finding the
	// secret, which would then show whole once the code was dropped.
	uncoloured := text.Uncoloured(said)
	return text.Mask(WithoutUserData(uncoloured), secrets...)
}

// WithoutUserData replaces any user data in what a cloud said with the words "(user data)".
func WithoutUserData(said string) string {
	if !strings.Contains(said, userDataBegin) && !strings.Contains(said, userDataBeginInBase64) {
		return said // The pattern is slow, and a job's log can be long.
	}
	return userDataPattern().ReplaceAllString(said, "(user data)")
}
