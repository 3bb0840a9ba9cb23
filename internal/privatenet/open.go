package privatenet

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

const (
	// DNSPort is the port that is open on each name server.
	DNSPort = 53

	lookupTimeout = 10 * time.Second
)

// ParseAllow reads lists of HOST:PORT pairs, with commas or spaces between the pairs.
func ParseAllow(lists ...string) ([]string, error) {
	addresses := strings.Fields(strings.ReplaceAll(strings.Join(lists, " "), ",", " "))
	for _, address := range addresses {
		host, _, err := splitAddress(address)
		if err != nil || host == "" || strings.ContainsAny(host, ":/") {
			return nil, errors.Errorf("allow has %q, which is not a host name or an IPv4 address with a port, "+
				"such as 127.0.0.1:5000", address)
		}
	}
	return addresses, nil
}

// AllowAlso adds addresses to the key "allow" of some settings. It leaves out those of IPv6, which no
// private network has.
func AllowAlso(settings map[string]string, addresses []string) {
	for _, address := range addresses {
		if _, err := ParseAllow(address); err == nil {
			settings["allow"] = strings.TrimPrefix(settings["allow"]+","+address, ",")
		}
	}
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

// ResolveAllowed returns the endpoints, for TCP and for UDP, of the pairs that ParseAllow has read.
func ResolveAllowed(ctx context.Context, addresses ...string) ([]Endpoint, error) {
	var all []Endpoint
	for _, address := range addresses {
		endpoints, err := Resolve(ctx, address, TCP, UDP)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot allow %s", address)
		}
		all = append(all, endpoints...)
	}
	return all, nil
}

// Resolve returns an endpoint for each IPv4 address of a HOST:PORT, with each protocol.
func Resolve(ctx context.Context, address string, protocols ...Protocol) ([]Endpoint, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return nil, err
	}
	var endpoints []Endpoint
	for _, ip := range ips {
		for _, protocol := range protocols {
			endpoints = append(endpoints, Endpoint{Address: netip.AddrPortFrom(ip.Unmap(), port), Protocol: protocol})
		}
	}
	return endpoints, nil
}

// A ResolvConf is the content of a file such as /etc/resolv.conf.
type ResolvConf string

// HostResolvConf returns the host's own /etc/resolv.conf, which is empty if the host has none.
func HostResolvConf() ResolvConf {
	content, _ := os.ReadFile("/etc/resolv.conf")
	return ResolvConf(content)
}

// ForRoutedNetwork replaces systemd's resolver, which answers only the host itself, with the servers
// that it uses.
func (c ResolvConf) ForRoutedNetwork() ResolvConf {
	const systemdStubAddress = "127.0.0.53"
	if !strings.Contains(string(c), systemdStubAddress) {
		return c
	}
	upstream, err := os.ReadFile("/run/systemd/resolve/resolv.conf")
	if err != nil {
		return c
	}
	return ResolvConf(upstream)
}

// NeedsGateway reports whether only a gateway can reach the resolver. Docker's, in a container, is at an
// address that exists only for that container's own processes.
func (c ResolvConf) NeedsGateway() bool {
	return slices.Contains(c.NameServers(), netip.AddrFrom4([4]byte{127, 0, 0, 11}))
}

// NameServers returns the servers that have an IPv4 address.
func (c ResolvConf) NameServers() []netip.Addr {
	var servers []netip.Addr
	for _, word := range c.valuesOf("nameserver") {
		if server, err := netip.ParseAddr(word); err == nil && server.Is4() {
			servers = append(servers, server)
		}
	}
	return servers
}

// SearchDomains returns the domains in which short names are looked up.
func (c ResolvConf) SearchDomains() []string { return c.valuesOf("search") }

func (c ResolvConf) valuesOf(keyword string) []string {
	var values []string
	for line := range strings.Lines(string(c)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == keyword {
			values = append(values, words[1:]...)
		}
	}
	return values
}

// Endpoints returns what must be open to reach the name servers. They are often on the host itself,
// or on a link-local address.
func (c ResolvConf) Endpoints() []Endpoint {
	var endpoints []Endpoint
	for _, server := range c.NameServers() {
		address := netip.AddrPortFrom(server, DNSPort)
		endpoints = append(endpoints, Endpoint{Address: address, Protocol: UDP}, Endpoint{Address: address, Protocol: TCP})
	}
	return endpoints
}
