package home

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"
)

func (h Home) knownHostsFile() string { return h.path("known_hosts") }

// TrustSSHAuthority adds a line to the home's own file of known hosts, unless that has it, and returns the file's path.
// The other lines stay, since the settings that were printed for another controller name the same file.
func (h Home) TrustSSHAuthority(line string) (string, error) {
	path := h.knownHostsFile()
	known, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", errors.Trace(err)
	}
	if slices.Contains(strings.Split(string(known), "\n"), line) {
		return path, nil
	}
	return path, writeLine(path, string(known)+line)
}
