// Package hardware has the JSON form in which a plugin, or a Terraform module, is told what
// hardware an instance must have.
package hardware

import (
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
)

// Request has the constraints of one start. A constraint that is not set is nil, and so null in
// JSON.
type Request struct {
	Arch         *string           `json:"arch"`
	Cores        *int              `json:"cores"`
	Mem          *constraints.Size `json:"mem_mib"`
	RootDisk     *constraints.Size `json:"root_disk_mib"`
	InstanceType *string           `json:"instance_type"`
}

// RequestFor returns the request for a start. Of the instance types that the constraints list, the
// request has only the one that was chosen for this start.
func RequestFor(params launch.Params) Request {
	return Request{
		Arch:         nilIfZero(params.Constraints.Arch),
		Cores:        nilIfZero(params.Constraints.Cores),
		Mem:          nilIfZero(params.Constraints.Mem),
		RootDisk:     nilIfZero(params.Constraints.RootDisk),
		InstanceType: nilIfZero(params.InstanceType),
	}
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
