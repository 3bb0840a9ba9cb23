// Package hardware tells a plugin or a module what an instance must have.
package hardware

import (
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
)

// Request is the constraints of one attempt, with nil for what is unset.
type Request struct {
	Arch         *string           `json:"arch"`
	Cores        *int              `json:"cores"`
	Mem          *constraints.Size `json:"mem_mib"`
	RootDisk     *constraints.Size `json:"root_disk_mib"`
	InstanceType *string           `json:"instance_type"`
}

// Of returns the request of a start.
func Of(p launch.Params) Request {
	c := p.Constraints
	return Request{Arch: orNull(c.Arch), Cores: orNull(c.Cores), Mem: orNull(c.Mem), RootDisk: orNull(c.RootDisk), InstanceType: orNull(p.InstanceType)}
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
