// Package fleet reads the fleet file, and compares it with what exists.
//
// It is not offered to other programs.
package fleet

import (
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
)

// Fleet is what a fleet file declares.
type Fleet struct {
	// Model is empty if the file leaves that to the command line.
	Model string

	// Cloud is the zero value if the file names none. With only a Name it refers
	// to a cloud that exists, and with a Type it declares one.
	Cloud inventory.Cloud

	Config config.Values
	Pools  []Pool
}

// Pool is a pool as the file declares it.
type Pool struct {
	inventory.Pool

	// Counted is set if the file gives the count. Otherwise the count stays as
	// it is.
	Counted bool
}
