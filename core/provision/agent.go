package provision

import (
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Self is what an agent is told about its own machine.
type Self struct {
	Machine      inventory.Machine
	Instructions work.Instructions

	// Containers counts the machine's containers that still have a record.
	Containers int

	// Uninstall is set if the agent must take itself off its host when the machine goes, because
	// nobody else will.
	Uninstall bool

	// ContainerTypes are all the types of container that the machine has ever been asked to run.
	ContainerTypes []machine.ContainerType
}

// Upgrade tells an agent to replace its own program.
type Upgrade struct {
	// SHA256 is the digest of the new program.
	SHA256 string

	// JoinTimeout is how long the new program has to join the controller.
	JoinTimeout time.Duration
}
