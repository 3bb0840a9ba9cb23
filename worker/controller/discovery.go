package controller

import (
	"context"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/peer"
)

// refreshDiscovery reads the addresses of all controllers again, and replaces c.discovery.
func (c *Controller) refreshDiscovery(ctx context.Context) error {
	peers, err := c.state.Peers(ctx)
	if err != nil {
		return err
	}
	var addresses [][]string
	for _, controller := range peers {
		if len(controller.Addresses) > 0 {
			addresses = append(addresses, controller.Addresses)
		}
	}

	discovery := peer.NewDiscovery(launch.Controller{CACert: c.ca.CertPEM()}, addresses)
	c.discovery.Store(&discovery)
	return nil
}

// discoveryWithBinaries returns how new machines find the controllers, and which agent binaries
// they are to fetch. If the store of binaries fails, the addresses are returned beside the error,
// as state.Config.Discovery asks.
func (c *Controller) discoveryWithBinaries() (peer.Discovery, error) {
	discovery := *c.discovery.Load()
	current, err := c.binaries.Current()
	discovery.Binaries = current
	return discovery, err
}
