package constraints

import (
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const maxCores = 4096

// The constraint pids must leave room for an agent, and Linux allows no more than maxPids.
const (
	minPids = 128
	maxPids = 1 << 22
)

var (
	knownKeys = []string{"arch", "cores", "mem", "root-disk", "pids", "instance-type", "zones"}

	// mistakenKeys maps words that people often try to the key that they mean. Such a word is
	// still refused, but the error suggests the right key.
	mistakenKeys = map[string]string{"memory": "mem", "ram": "mem", "cpu": "cores", "cpus": "cores"}

	knownArches = []string{"amd64", "arm64", "arm", "386", "ppc64le", "riscv64", "s390x"}

	// archAliases maps the names that uname prints to Go's names. Both are accepted.
	archAliases = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
)

// Parse reads constraints such as "cores=2 mem=4G zones=a,b". Commas may also stand between
// the pairs. A key may be in any letter case, and may have an underscore for a hyphen.
func Parse(s string) (Value, error) {
	var constraints Value
	seen := map[string]bool{}
	for _, pair := range splitPairs(s) {
		typedKey, value, ok := strings.Cut(pair, "=")
		if !ok {
			return Value{}, errors.Errorf("constraint %q is not KEY=VALUE, as in cores=2", pair)
		}

		key := text.CanonicalKey(typedKey)
		if !slices.Contains(knownKeys, key) {
			return Value{}, errors.Errorf("unknown constraint %q; %s", key, suggestKey(key))
		}
		if seen[key] {
			return Value{}, errors.Errorf("constraint %q is given twice", key)
		}
		seen[key] = true

		if err := constraints.set(key, value); err != nil {
			return Value{}, errors.Annotatef(err, "bad constraint %q", key)
		}
	}
	return constraints, nil
}

// splitPairs cuts typed constraints into KEY=VALUE pairs.
//
// Spaces and commas both separate pairs, but a comma also separates the items of a list. So a
// word that follows a comma and has no "=" continues the pair before it: "zones=a, b,cores=2"
// gives "zones=a,b" and "cores=2".
func splitPairs(s string) []string {
	var pairs []string
	for segment := range strings.SplitSeq(s, ",") {
		for i, word := range strings.Fields(segment) {
			// The first word of the first segment follows no comma, but no pair comes before it.
			followsComma := i == 0 && len(pairs) > 0
			if followsComma && !strings.Contains(word, "=") {
				pairs[len(pairs)-1] += "," + word
			} else {
				pairs = append(pairs, word)
			}
		}
	}
	return pairs
}

// suggestKey returns the advice that ends the error about an unknown key.
func suggestKey(unknown string) string {
	if meant, ok := mistakenKeys[unknown]; ok {
		return text.Suggest(meant, knownKeys)
	}
	return text.Suggest(unknown, knownKeys)
}

// set parses the value of one of the knownKeys, and stores it in the field of that key.
func (v *Value) set(key, value string) error {
	var err error
	switch key {
	case "arch":
		v.Arch, err = parseArch(value)
	case "cores":
		v.Cores, err = parseCount(value, 1, maxCores)
	case "mem":
		v.Mem, err = ParseSize(value)
	case "root-disk":
		v.RootDisk, err = ParseSize(value)
	case "pids":
		v.Pids, err = parseCount(value, minPids, maxPids)
	case "instance-type":
		v.InstanceTypes, err = ParseNames("instance type", value)
	case "zones":
		v.Zones, err = ParseNames("zone", value)
	}
	return err
}

// parseArch returns Go's name for an architecture that a user typed.
func parseArch(typed string) (string, error) {
	arch := strings.ToLower(typed)
	if goName, ok := archAliases[arch]; ok {
		return goName, nil
	}
	if !slices.Contains(knownArches, arch) {
		return "", errors.Errorf("unknown architecture %q; %s", typed, text.Suggest(typed, knownArches))
	}
	return arch, nil
}

func parseCount(typed string, least, most int) (int, error) {
	count, err := strconv.Atoi(typed)
	if err != nil || count < least || count > most {
		return 0, errors.Errorf("%q is not a whole number from %d to %d", typed, least, most)
	}
	return count, nil
}
