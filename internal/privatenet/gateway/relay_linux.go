package gateway

import (
	"net"
	"net/netip"

	"github.com/juju/errors"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/croftworks/croft/internal/privatenet"
)

// A relay is for a namespace that can have no link. It listens inside, on the address of each open TCP
// endpoint, and passes each connection on to that address outside.
type relay map[netip.AddrPort]*net.TCPListener

func newRelay(namespace netns.NsHandle, open []privatenet.Endpoint) (relay, error) {
	listeners := relay{}
	err := privatenet.InNamespace(namespace, func() error {
		for _, endpoint := range open {
			if endpoint.Protocol != privatenet.TCP || listeners[endpoint.Address] != nil {
				continue
			}
			listener, err := listenOnLoopbackLink(endpoint.Address)
			if err != nil {
				return errors.Annotatef(err, "cannot relay %s", endpoint.Address)
			}
			listeners[endpoint.Address] = listener
		}
		return nil
	})
	return listeners, err
}

func listenOnLoopbackLink(address netip.AddrPort) (*net.TCPListener, error) {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}
	if !address.Addr().IsLoopback() {
		if err := netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(address.Addr().AsSlice())}); err != nil {
			return nil, err
		}
	}
	return net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
}

// serve returns only if a listener fails.
func (r relay) serve() error {
	connections := make(quota, maxConnections)
	failures := make(chan error, len(r))
	for address, listener := range r {
		go func() { failures <- relayAll(listener, address, connections) }()
	}
	return <-failures
}

func relayAll(listener *net.TCPListener, target netip.AddrPort, connections quota) error {
	for {
		inside, err := listener.AcceptTCP()
		if err != nil {
			return errors.Trace(err)
		}
		go relayOne(resettable(inside), target, connections)
	}
}

func relayOne(inside connection, target netip.AddrPort, connections quota) {
	if !connections.take() {
		inside.reset()
		return
	}
	defer connections.giveBack()

	outside, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(target))
	if err != nil {
		inside.reset()
		return
	}
	join(inside, resettable(outside))
}
