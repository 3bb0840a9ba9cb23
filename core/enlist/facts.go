package enlist

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

// These scripts print each fact on a line that begins with "croft-" and the fact's name. That tells
// the facts from whatever else a login prints, such as a banner. The first echo ends a last line
// that the login has left open.
const (
	printOwnership = setPaths + `
echo
echo "croft-uname $(uname -s) $(uname -m)"
[ ! -e "$claim" ] || sed 's/^/croft-claim /' "$claim" || exit
[ ! -e "$dir" ] || echo croft-occupied`

	// Memory and disk are printed in KiB.
	printHardwareAndRoot = `
echo "croft-cores $(getconf _NPROCESSORS_ONLN 2>/dev/null || nproc)"
echo "croft-mem $(awk '/^MemTotal/ { print $2 }' /proc/meminfo 2>/dev/null)"
echo "croft-disk $(df -Pk "${dir%/*}" | awk 'NR == 2 { print $2 }')"
[ "$(id -u)" != 0 ] && ! sudo -n true 2>/dev/null || echo croft-root`
)

// List returns a script that prints the host's platform, and the Facts that say whose the host is.
// It needs no privilege.
func List() string {
	return asOneCommand(printOwnership)
}

// FactsScript returns a script that prints all the Facts.
func FactsScript() string {
	return asOneCommand(printOwnership + printHardwareAndRoot)
}

// Facts are what a host says of itself.
type Facts struct {
	Platform launch.Platform

	// Claim has the tags in the host's claim file. It is nil if the host is not claimed.
	Claim instance.Tags

	// Installed is set if the script that claimed the host has installed the agent too.
	Installed bool

	// Occupied is set if the host is claimed, or has the directory of an agent that came another
	// way.
	Occupied bool

	// Cores, Mem and Disk are each 0 if the host does not tell. Disk is the size of the file system
	// that the agent's directory will be in.
	Cores int
	Mem   constraints.Size
	Disk  constraints.Size

	// Root is set if the user can act as root without a password.
	Root bool
}

// ParseFacts reads the output of either script above. It ignores every line that is not a fact.
func ParseFacts(output string) (Facts, error) {
	var facts Facts
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := facts.set(name, value); err != nil {
			return Facts{}, err
		}
	}

	// Any POSIX shell prints the platform.
	if facts.Platform.OS == "" {
		return Facts{}, errors.Errorf("the login has no POSIX shell; it said: %s", text.Line(output))
	}
	return facts, nil
}

// set records one line of a script's output.
func (f *Facts) set(name, value string) error {
	switch name {
	case "croft-uname":
		system, hardware, _ := strings.Cut(value, " ")
		f.Platform = launch.ParseUname(system, hardware)
	case "croft-claim":
		return f.addClaimLine(value)
	case "croft-occupied":
		f.Occupied = true
	case "croft-cores":
		f.Cores = numberOrZero(value)
	case "croft-mem":
		f.Mem = sizeFromKiB(numberOrZero(value))
	case "croft-disk":
		f.Disk = sizeFromKiB(numberOrZero(value))
	case "croft-root":
		f.Root = true
	}
	return nil
}

// addClaimLine records one line of the claim file. The first line has the tags, and any later line
// says that the agent is installed.
func (f *Facts) addClaimLine(line string) error {
	f.Occupied = true
	if f.Claim != nil {
		f.Installed = true
		return nil
	}

	// The JSON value null decodes without an error, and leaves the tags nil.
	err := json.Unmarshal([]byte(line), &f.Claim)
	if err != nil || f.Claim == nil {
		return errors.Errorf("cannot read %s%s", launch.AgentDir, ClaimSuffix)
	}
	return nil
}

func numberOrZero(s string) int {
	number, err := strconv.Atoi(s)
	if err != nil {
		return 0
	}
	return number
}

// sizeFromKiB rounds down to a whole mebibyte.
func sizeFromKiB(kibibytes int) constraints.Size {
	return constraints.Size(kibibytes/1024) * constraints.MiB
}

// Taken returns nil if the host is free. Otherwise its error says who has the host, and how to free
// it. In the error, "it" is the host.
func (f Facts) Taken() error {
	const wayOut = "if that is gone for good, " + UninstallByHand
	switch {
	case f.Claim != nil && !f.Installed:
		return errors.Errorf("it is being enlisted, or that was cut short; if so, on the host, run: "+
			"sudo %[1]s/croft agent uninstall; sudo rm -rf %[1]s %[1]s%[2]s", launch.AgentDir, ClaimSuffix)
	case f.Claim != nil:
		return errors.Errorf("it is already enlisted, as machine %s of the model %s; %s",
			f.Claim[instance.TagMachine], f.Claim[instance.TagModel], wayOut)
	case f.Occupied:
		return errors.Errorf("it is already enlisted: it has an agent in %s; %s", launch.AgentDir, wayOut)
	default:
		return nil
	}
}
