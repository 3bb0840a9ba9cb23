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

	// Containers counts the machine's containers that are not removed yet, dying ones too.
	Containers int

	// Uninstall is set if the agent must remove its own files and service when the machine goes. That
	// is so on a computer that a user enlisted, which Croft cannot destroy.
	Uninstall bool

	// ContainerTypes are all the types of container that the machine has ever been asked to run. The
	// provisioner of a type goes on after its last container, to sweep up what may be left.
	ContainerTypes []machine.ContainerType
}

// Upgrade tells an agent to replace its own program.
type Upgrade struct {
	// SHA256 is the digest of the new program.
	SHA256 string

	// JoinTimeout is how long the new program has to join the controller. After that, the old one runs
	// again.
	JoinTimeout time.Duration
}
