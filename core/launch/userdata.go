package launch

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/text"
)

//go:embed install.sh
var installScript string

const (
	userDataBegin = "# croft user data"
	userDataEnd   = "# end of croft user data"

	// userDataBase64 is how user data begins in base64.
	userDataBase64 = "IyEvYmluL3NoCiMgY3JvZnQg"
)

// UserData returns a POSIX shell script, which cloud-init also accepts, that
// installs the agent and starts it. Its only secret is the join secret.
func (a Agent) UserData() string {
	config, _ := json.Marshal(a) // strings always encode
	var binaries []string
	for _, b := range a.Controller.Binaries {
		binaries = append(binaries, fmt.Sprintf("%s-%s=%s", b.OS, b.Arch, b.SHA256))
	}
	return strings.Join([]string{
		"#!/bin/sh",
		userDataBegin,
		"addresses=" + text.ShellQuote(strings.Join(a.Controller.Addresses, " ")),
		"binaries=" + text.ShellQuote(strings.Join(binaries, " ")),
		"ca_cert=" + text.ShellQuote(a.Controller.CACert),
		"config=" + text.ShellQuote(string(config)),
		installScript + userDataEnd + "\n",
	}, "\n")
}

// A cloud may echo user data in any quoting, cut short, or in base64.
var userDataPattern = text.Pattern(
	`(?s)(?:#!/bin/sh.{0,4})?` + userDataBegin + `(?:.*?` + userDataEnd + `|.*)|` + userDataBase64 + `[A-Za-z0-9+/=\n]*`)

// Scrub turns what a cloud said into one line without user data or secrets.
func Scrub(said string, secrets ...string) string {
	return text.Line(withoutSecrets(said, secrets))
}

// ScrubLines is Scrub for a text whose lines are to stay apart. It leaves out the empty ones.
func ScrubLines(said string, secrets ...string) []string {
	var lines []string
	for line := range strings.Lines(withoutSecrets(said, secrets)) {
		if line = text.Line(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func withoutSecrets(said string, secrets []string) string {
	// Colours go first. One inside a secret would hide it from the mask, and be dropped afterwards.
	return text.Mask(WithoutUserData(text.Uncoloured(said)), secrets...)
}

// WithoutUserData replaces any user data in what a cloud said.
func WithoutUserData(said string) string {
	if !strings.Contains(said, userDataBegin) && !strings.Contains(said, userDataBase64) {
		return said // the pattern is slow, and a job's log can be long
	}
	return userDataPattern().ReplaceAllString(said, "(user data)")
}
