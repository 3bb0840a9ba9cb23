// Package constraints describes the hardware that a machine must have.
//
// Begin with [Value]. [Parse] reads one as a user types it, and [Value.String] writes it back.
package constraints

import (
	"strconv"
	"strings"
)

// Value is a set of constraints. A field at its zero value asks for nothing.
type Value struct {
	// Arch is a processor architecture, as Go names it.
	Arch string

	// Cores, Mem and RootDisk are the least that the machine must have.
	Cores    int
	Mem      Size
	RootDisk Size

	// Pids is the most processes and threads that the machine may have.
	Pids int

	// InstanceTypes are tried in order.
	InstanceTypes []string

	// Zones are the zones in which the machine may be placed.
	Zones []string
}

// String returns the canonical spelling of the constraints, which Parse reads back.
//
// The spelling is part of the digest of a pool's definition. To change it would replace the
// machines of every pool.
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
	if v.Pids != 0 {
		pairs = append(pairs, "pids="+strconv.Itoa(v.Pids))
	}
	if len(v.InstanceTypes) > 0 {
		pairs = append(pairs, "instance-type="+strings.Join(v.InstanceTypes, ","))
	}
	if len(v.Zones) > 0 {
		pairs = append(pairs, "zones="+strings.Join(v.Zones, ","))
	}
	return strings.Join(pairs, " ")
}

// MarshalText writes the constraints as String does.
func (v Value) MarshalText() ([]byte, error) {
	return []byte(v.String()), nil
}

// UnmarshalText reads constraints as Parse does.
func (v *Value) UnmarshalText(data []byte) error {
	var err error
	*v, err = Parse(string(data))
	return err
}
