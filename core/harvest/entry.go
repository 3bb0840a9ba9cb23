// Package harvest decides what becomes of the instances that no machine holds.
//
// Begin with [Entry], which is one such instance. [Policy.Classify] says what kind it is, and
// [Policy.Judge] whether to destroy it. docs/explanation/harvesting.md has the same rules for users.
//
// It is not offered to other programs.
package harvest

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// Kind says why an instance has no machine.
type Kind string

const (
	// Stray is an instance with the owner's tags, and with no token that Croft remembers.
	Stray Kind = "stray"

	// Kept is an instance that was left running on purpose, or that could not be destroyed.
	Kept Kind = "kept"

	// Leftover is an instance that Croft started and no longer wants.
	Leftover Kind = "leftover"
)

// Entry is the record of an instance that no machine holds.
type Entry struct {
	// Owner names the provisioner whose tags the instance has.
	Owner    machine.Owner
	Instance instance.ID
	Kind     Kind

	// Machine is the machine that the instance was started for, if that is known.
	Machine machine.ID

	// Since is when the instance was first seen, or when it was kept.
	Since time.Time

	// Confirmed is set for a stray once two sweeps in a row have seen it, and for a kept instance
	// once any sweep has.
	Confirmed bool

	// Requested is set while a user's order to destroy the instance stands.
	Requested bool

	// Message says why the instance was kept, or why the last destroy failed.
	Message string
}

// Origin is what Croft remembers of a listed instance's token.
type Origin int

const (
	// Foreign is no token, or a token that Croft does not remember.
	Foreign Origin = iota

	// Retired is a token that Croft made, for an instance that it no longer wants.
	Retired

	// Spared is the token of a machine whose instance the user asked to keep.
	Spared
)
