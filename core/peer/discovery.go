package peer

import (
	"hash/crc32"
	"slices"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
)

// Discovery is how agents find the controllers that share a database. To an agent they are one
// controller, with one certificate authority and many addresses.
type Discovery struct {
	// Controller has the addresses of all the peers.
	launch.Controller

	// Peers has one list of addresses for each controller.
	Peers [][]string
}

// NewDiscovery replaces a controller's addresses with the addresses of all the peers, in their
// order. An address that several peers share, such as a load balancer's, is listed once.
func NewDiscovery(controller launch.Controller, peers [][]string) Discovery {
	controller.Addresses = distinctAddresses(peers)
	return Discovery{Controller: controller, Peers: peers}
}

// For returns the controller as one machine's agent is told of it. An agent tries the addresses in
// order, so each machine's list begins with a peer that its id picks. That spreads the agents over
// all the peers.
func (d Discovery) For(id machine.ID) launch.Controller {
	if len(d.Peers) < 2 {
		return d.Controller
	}

	first := crc32.ChecksumIEEE([]byte(id)) % uint32(len(d.Peers))
	rotated := slices.Concat(d.Peers[first:], d.Peers[:first])

	controller := d.Controller
	controller.Addresses = distinctAddresses(rotated)
	return controller
}

func distinctAddresses(peers [][]string) []string {
	var addresses []string
	for _, address := range slices.Concat(peers...) {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
