package peer

import (
	"hash/crc32"
	"slices"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
)

// Discovery is how agents find the controllers that share a database.
type Discovery struct {
	launch.Controller

	// Peers are the Addresses of each of them.
	Peers [][]string
}

// NewDiscovery returns a controller with the addresses of those peers, each once.
func NewDiscovery(c launch.Controller, peers [][]string) Discovery {
	c.Addresses = nil
	for _, address := range slices.Concat(peers...) {
		if !slices.Contains(c.Addresses, address) {
			c.Addresses = append(c.Addresses, address)
		}
	}
	return Discovery{Controller: c, Peers: peers}
}

// For returns the controller with the addresses in the order for one machine, so
// that agents spread over all peers.
func (r Discovery) For(id machine.ID) launch.Controller {
	if len(r.Peers) < 2 {
		return r.Controller
	}
	first := int(crc32.ChecksumIEEE([]byte(id)) % uint32(len(r.Peers)))
	return NewDiscovery(r.Controller, slices.Concat(r.Peers[first:], r.Peers[:first])).Controller
}
