package provision

import (
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// An Outline is what the provisioner of a cloud needs to start machines before it has read them
// all. Its size does not depend on how many there are.
type Outline struct {
	// Population counts the machines of each pool in each zone. A machine is in the zone of its
	// instance, or else in that of its attempt.
	Population map[PoolZone]int

	// Unstarted are those of the latest machines that have no instance.
	Unstarted []machine.ID
}

// A PoolZone is one pool's share of one zone. Machines without a pool count as one pool.
type PoolZone struct {
	Pool, Zone string
}

// A Page is a run of a model's machines, in the order of their ids as text.
type Page struct {
	// The page covers the ids above After, up to and including Through. After is empty on the first
	// page, and Through is empty on the last.
	After, Through machine.ID

	Machines []inventory.Machine
}

// IsLast reports whether no machines follow the page.
func (p Page) IsLast() bool {
	return p.Through == ""
}
