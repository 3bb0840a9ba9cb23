// Package constraints describes the hardware that a machine must have.
package constraints

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Value is a set of constraints. A field at its zero value asks for nothing.
type Value struct {
	// Arch is a processor architecture, as Go names it.
	Arch string

	// Cores, Mem and RootDisk are the least that the machine must have.
	Cores    int
	Mem      Size
	RootDisk Size

	// InstanceTypes are tried in order.
	InstanceTypes []string

	// Zones are those among which the machine may be placed.
	Zones []string
}

const (
	maxCores = 4096
	maxList  = 64
)

var (
	keys        = []string{"arch", "cores", "mem", "root-disk", "instance-type", "zones"}
	arches      = []string{"amd64", "arm64", "arm", "386", "ppc64le", "riscv64", "s390x"}
	archAliases = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	namePattern = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,127}$`)
)

// Parse reads constraints such as "cores=2 mem=4G zones=a,b". Commas may also
// stand between the pairs.
func Parse(s string) (Value, error) {
	var v Value
	var seen []string
	for _, pair := range splitPairs(s) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return Value{}, errors.Errorf("constraint %q is not KEY=VALUE, as in cores=2", pair)
		}
		key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if !slices.Contains(keys, key) {
			return Value{}, errors.Errorf("unknown constraint %q; %s", key, suggestKey(key))
		}
		if slices.Contains(seen, key) {
			return Value{}, errors.Errorf("constraint %q is given twice", key)
		}
		seen = append(seen, key)
		if err := v.set(key, value); err != nil {
			return Value{}, errors.Annotatef(err, "bad constraint %q", key)
		}
	}
	return v, nil
}

func suggestKey(key string) string {
	usual := map[string]string{"memory": "mem", "ram": "mem", "cpu": "cores", "cpus": "cores"}
	if meant, ok := usual[key]; ok {
		key = meant
	}
	return text.Suggest(key, keys)
}

// splitPairs cuts at spaces, and at the commas that are not inside a list.
func splitPairs(s string) []string {
	var pairs []string
	afterComma := false
	for _, field := range strings.FieldsFunc(s, unicode.IsSpace) {
		for i, part := range strings.Split(field, ",") {
			afterComma = afterComma || i > 0
			switch {
			case part == "":
				continue
			case afterComma && len(pairs) > 0 && !strings.Contains(part, "="):
				pairs[len(pairs)-1] += "," + part
			default:
				pairs = append(pairs, part)
			}
			afterComma = false
		}
	}
	return pairs
}

func (v *Value) set(key, value string) (err error) {
	switch key {
	case "arch":
		v.Arch = strings.ToLower(value)
		if arch, ok := archAliases[v.Arch]; ok {
			v.Arch = arch
		}
		if !slices.Contains(arches, v.Arch) {
			return errors.Errorf("unknown architecture %q; %s", value, text.Suggest(value, arches))
		}
	case "cores":
		if v.Cores, err = strconv.Atoi(value); err != nil || v.Cores < 1 || v.Cores > maxCores {
			return errors.Errorf("%q is not a whole number from 1 to %d", value, maxCores)
		}
	case "mem":
		v.Mem, err = ParseSize(value)
	case "root-disk":
		v.RootDisk, err = ParseSize(value)
	case "instance-type":
		v.InstanceTypes, err = ParseNames("instance type", value)
	case "zones":
		v.Zones, err = ParseNames("zone", value)
	}
	return err
}

// ParseNames reads a list with commas of zones or instance types, and drops
// repeats. What says which it is, for the error.
func ParseNames(what, list string) ([]string, error) {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if err := ValidateName(what, name); err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) > maxList {
			return nil, errors.Errorf("a list has at most %d names", maxList)
		}
	}
	return names, nil
}

// ValidateName checks the name of a zone or an instance type.
func ValidateName(what, name string) error {
	if !namePattern().MatchString(name) {
		return errors.Errorf("%q is not a valid %s; use up to 128 letters, digits and . _ : / @ + -", name, what)
	}
	return nil
}

// String returns the one spelling of v that Parse reads back.
func (v Value) String() string {
	var pairs []string
	if v.Arch != "" {
		pairs = append(pairs, "arch="+v.Arch)
	}
	if v.Cores != 0 {
		pairs = append(pairs, "cores="+strconv.Itoa(v.Cores))
	}
	if v.Mem != 0 {
		pairs = append(pairs, "mem="+v.Mem.String())
	}
	if v.RootDisk != 0 {
		pairs = append(pairs, "root-disk="+v.RootDisk.String())
	}
	if len(v.InstanceTypes) > 0 {
		pairs = append(pairs, "instance-type="+strings.Join(v.InstanceTypes, ","))
	}
	if len(v.Zones) > 0 {
		pairs = append(pairs, "zones="+strings.Join(v.Zones, ","))
	}
	return strings.Join(pairs, " ")
}

// MarshalText writes v as String does.
func (v Value) MarshalText() ([]byte, error) {
	return []byte(v.String()), nil
}

// UnmarshalText reads v as Parse does.
func (v *Value) UnmarshalText(data []byte) (err error) {
	*v, err = Parse(string(data))
	return err
}
