package launch

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// installScript fetches the agent, checks it and installs it. It needs the four variables that
// UserData sets before it.
//
//go:embed install.sh
var installScript string

// These comments enclose the user data, so that Scrub can find it in what a cloud says.
const (
	userDataBegin = "# croft user data"
	userDataEnd   = "# end of croft user data"
)

// UserData returns a POSIX shell script, which cloud-init also accepts, that installs the agent and
// starts it. The only secret in the script is the join secret.
func (a Agent) UserData() string {
	config, _ := json.Marshal(a) // An Agent has only strings, which always encode.

	var checksums []string
	for _, binary := range a.Controller.Binaries {
		checksums = append(checksums, fmt.Sprintf("%s-%s=%s", binary.OS, binary.Arch, binary.SHA256))
	}

	header := []string{
		"#!/bin/sh",
		userDataBegin,
		"addresses=" + text.ShellQuote(strings.Join(a.Controller.Addresses, " ")),
		"binaries=" + text.ShellQuote(strings.Join(checksums, " ")),
		"ca_cert=" + text.ShellQuote(a.Controller.CACert),
		"config=" + text.ShellQuote(string(config)),
	}
	return strings.Join(header, "\n") + "\n" + installScript + userDataEnd + "\n"
}
