package controller

import (
	"context"
	"net"
	"slices"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/privatenet"
)

// listen binds an address. Its errors name the flag with which a user chooses another.
func listen(ctx context.Context, address, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		return listener, nil
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Errorf("cannot listen on %s: the port is in use; choose another with %s", address, flag)
	}
	if opError, ok := errors.AsType[*net.OpError](err); ok {
		err = opError.Err // The OpError would repeat the address.
	}
	return nil, errors.Errorf("cannot listen on %s: %v; choose another address with %s", address, err, flag)
}

// withBoundPort returns an address with port 0 replaced by the port that the listener got.
func withBoundPort(address string, listener net.Listener) string {
	host, port, _ := net.SplitHostPort(address)
	if port != "0" {
		return address
	}
	_, boundPort, _ := net.SplitHostPort(listener.Addr().String())
	return net.JoinHostPort(host, boundPort)
}

// listensOnAllInterfaces reports whether Listen names no particular host.
func (n Network) listensOnAllInterfaces() bool {
	host, _, _ := net.SplitHostPort(n.Listen)
	return host == "" || net.ParseIP(host).IsUnspecified()
}

// localAddress returns the address at which this host reaches the controller.
func (n Network) localAddress() string {
	if !n.listensOnAllInterfaces() {
		return n.Listen
	}
	_, port, _ := net.SplitHostPort(n.Listen)
	return net.JoinHostPort("127.0.0.1", port)
}

// controllerAddresses returns a peer.Controller that has only its addresses: Addresses for agents
// and clients, and Direct for the other controllers.
func (n Network) controllerAddresses() (peer.Controller, error) {
	_, port, _ := net.SplitHostPort(n.Listen)

	// Loopback comes first: on another host it is refused at once, and on this one it never changes.
	own := []string{n.localAddress()}
	if n.listensOnAllInterfaces() {
		external, err := interfaceAddresses(port)
		// With advertised addresses, the controller can do without those of its interfaces.
		if err != nil && len(n.Advertise) == 0 {
			return peer.Controller{}, errors.Annotate(err, "cannot list this host's addresses")
		}
		own = append(own, external...)
	}
	if len(n.Advertise) == 0 {
		return peer.Controller{Addresses: own, Direct: own}, nil
	}

	var advertised []string
	for _, address := range n.Advertise {
		advertised = append(advertised, net.JoinHostPort(splitWithDefaultPort(address, port)))
	}
	return peer.Controller{Addresses: advertised, Direct: slices.Concat(own, advertised)}, nil
}

// interfaceAddresses returns each address of this host that another could reach, with the port.
func interfaceAddresses(port string) ([]string, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []net.Addr
	for _, link := range links {
		// The address on a link to a local machine means something else on any other host.
		if !privatenet.IsCroftLink(link.Name) {
			addresses, _ := link.Addrs() // The link may have just gone.
			all = append(all, addresses...)
		}
	}

	var reachable []string
	for _, address := range all {
		network, ok := address.(*net.IPNet)
		if ok && network.IP.IsGlobalUnicast() {
			reachable = append(reachable, net.JoinHostPort(network.IP.String(), port))
		}
	}
	return reachable, nil
}
