package oci

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
)

// A container on a private network reaches the world, and of its host only what is opened to it: its
// controller, its name servers, and the addresses in the setting "allow".
//
// The two files below are outside all that the container can write, so it cannot open more.

// controllerFile has the addresses of the container's controller.
func controllerFile(inst local.Instance) string { return filepath.Join(inst.Dir, "controller.json") }

// openEndpointsFile has all that was opened to the container at its latest boot.
func openEndpointsFile(instanceDir string) string { return filepath.Join(instanceDir, "open.json") }

// parseAllow reads the setting "allow", which has HOST:PORT pairs with commas or spaces between them.
func parseAllow(setting string) ([]string, error) {
	addresses := strings.Fields(strings.ReplaceAll(setting, ",", " "))
	for _, address := range addresses {
		host, _, err := splitAddress(address)
		if err != nil || host == "" || strings.ContainsAny(host, ":/") {
			return nil, errors.Errorf("allow has %q, which is not a host name or an IPv4 address with a port, "+
				"such as 127.0.0.1:5000", address)
		}
	}
	return addresses, nil
}

func splitAddress(address string) (host string, port uint16, err error) {
	host, typedPort, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(typedPort, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.Errorf("%q is not a port", typedPort)
	}
	return host, uint16(number), nil
}

// preparePrivate stores the controller's addresses, and returns those that the agent is to dial. A
// name that the host's own /etc/hosts leads to loopback may lead elsewhere in the container, so the
// agent is given that loopback address too.
func preparePrivate(ctx context.Context, inst local.Instance, controller []string) ([]string, error) {
	addresses := slices.Clone(controller)
	for _, address := range controller {
		endpoints, _ := resolve(ctx, address, privatenet.TCP)
		for _, endpoint := range endpoints {
			literal := endpoint.Address.String()
			if endpoint.Address.Addr().IsLoopback() && !slices.Contains(addresses, literal) {
				addresses = append(addresses, literal)
			}
		}
	}
	return addresses, durable.WriteJSON(controllerFile(inst), addresses)
}

// attachPrivate gives a running container its private network, and returns the container's address.
func (n network) attachPrivate(ctx context.Context, inst local.Instance) ([]string, error) {
	open, err := n.openEndpoints(ctx, inst)
	if err != nil {
		return nil, err
	}
	if err := durable.WriteJSON(openEndpointsFile(inst.Dir), open); err != nil {
		return nil, err
	}
	pid, err := containerPID(inst)
	if err != nil {
		return nil, err
	}
	address, err := privatenet.Attach(ctx, pid, privatenet.Config{Owner: string(inst.ID), Subnet: n.subnet, Open: open})
	if err != nil {
		return nil, errors.Annotate(err, "cannot make the private network")
	}
	return []string{address.String()}, nil
}

// detachPrivate undoes attachPrivate, if that has been called.
func detachPrivate(ctx context.Context, inst local.Instance) error {
	if !pathExists(openEndpointsFile(inst.Dir)) {
		return nil
	}
	if err := privatenet.Detach(ctx, string(inst.ID)); err != nil {
		return errors.Annotate(err, "cannot remove the private network")
	}
	return errors.Trace(os.Remove(openEndpointsFile(inst.Dir)))
}

// openEndpoints lists what is opened to a container. Host names are looked up now, at its boot.
func (n network) openEndpoints(ctx context.Context, inst local.Instance) ([]privatenet.Endpoint, error) {
	open := nameServerEndpoints(n.resolvConf())

	var controller []string
	if err := readJSON(controllerFile(inst), &controller); err != nil {
		return nil, err
	}
	var toController []privatenet.Endpoint
	for _, address := range controller {
		// Not every address of a controller works from every host.
		endpoints, _ := resolve(ctx, address, privatenet.TCP)
		toController = append(toController, endpoints...)
	}
	if len(toController) == 0 {
		return nil, errors.Errorf("a private network needs an IPv4 address of the controller, and %s gives none",
			text.Join(controller))
	}
	open = append(open, toController...)

	for _, address := range n.allowed {
		endpoints, err := resolve(ctx, address, privatenet.TCP, privatenet.UDP)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot allow %s", address)
		}
		open = append(open, endpoints...)
	}
	return open, nil
}

// resolve returns an endpoint for each IPv4 address of a HOST:PORT, with each protocol.
func resolve(ctx context.Context, address string, protocols ...privatenet.Protocol) ([]privatenet.Endpoint, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return nil, err
	}
	var endpoints []privatenet.Endpoint
	for _, ip := range ips {
		for _, protocol := range protocols {
			endpoints = append(endpoints, privatenet.Endpoint{Address: netip.AddrPortFrom(ip.Unmap(), port), Protocol: protocol})
		}
	}
	return endpoints, nil
}

// nameServerEndpoints returns the IPv4 name servers of a resolv.conf. They are often on the host
// itself, or on a link-local address.
func nameServerEndpoints(resolvConf string) []privatenet.Endpoint {
	const dnsPort = 53
	var endpoints []privatenet.Endpoint
	for line := range strings.Lines(resolvConf) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "nameserver" {
			continue
		}
		if server, err := netip.ParseAddr(words[1]); err == nil && server.Is4() {
			address := netip.AddrPortFrom(server, dnsPort)
			endpoints = append(endpoints,
				privatenet.Endpoint{Address: address, Protocol: privatenet.UDP},
				privatenet.Endpoint{Address: address, Protocol: privatenet.TCP})
		}
	}
	return endpoints
}

// mendPrivateNetworks installs the filter of the running instances again, in case it was flushed.
func mendPrivateNetworks(ctx context.Context, instancesDir string, all []instance.Instance) error {
	var sets [][]privatenet.Endpoint
	for _, inst := range all {
		var open []privatenet.Endpoint
		if err := readJSON(openEndpointsFile(filepath.Join(instancesDir, string(inst.ID))), &open); err != nil {
			continue // It has no private network.
		}
		isKnown := slices.ContainsFunc(sets, func(other []privatenet.Endpoint) bool { return slices.Equal(open, other) })
		if !isKnown {
			sets = append(sets, open)
		}
	}
	return privatenet.Mend(ctx, sets)
}

func readJSON[T any](path string, value *T) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Annotatef(json.Unmarshal(content, value), "cannot read %s", path)
}
