package gateway

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/privatenet"
)

func endpoint(address string, protocol privatenet.Protocol) privatenet.Endpoint {
	return privatenet.Endpoint{Address: netip.MustParseAddrPort(address), Protocol: protocol}
}

func TestAMachineReachesTheWorldAndOnlyWhatIsOpenOfItsHost(t *testing.T) {
	hostsOwn := netip.MustParseAddr("192.0.2.1")
	p := policy{
		Config: privatenet.Config{Subnet: netip.MustParsePrefix("10.79.0.0/16"), Open: []privatenet.Endpoint{
			endpoint("127.0.0.2:17170", privatenet.TCP),
			endpoint("127.0.0.53:53", privatenet.UDP),
			endpoint("192.0.2.1:443", privatenet.TCP),
			endpoint("169.254.7.7:80", privatenet.TCP),
		}},
		leavesHost: func(address netip.Addr) bool { return address != hostsOwn },
	}

	const refused = ""
	for wanted, want := range map[string]string{
		"198.51.100.2:80":   "198.51.100.2:80",
		"10.1.2.3:22":       "10.1.2.3:22",
		"127.0.0.2:17170":   "127.0.0.2:17170",
		"10.79.0.1:17170":   "127.0.0.2:17170",
		"192.0.2.1:443":     "192.0.2.1:443",
		"169.254.7.7:80":    "169.254.7.7:80",
		"127.0.0.1:17170":   refused,
		"127.0.0.53:53":     refused,
		"10.79.0.1:53":      refused,
		"10.79.0.1:443":     refused,
		"192.0.2.1:22":      refused,
		"169.254.7.7:81":    refused,
		"0.0.0.0:22":        refused,
		"224.0.0.1:80":      refused,
		"255.255.255.255:1": refused,
	} {
		target, isPermitted := p.target(endpoint(wanted, privatenet.TCP))
		if assert.Equal(t, want != refused, isPermitted, wanted) && isPermitted {
			assert.Equal(t, want, target.String())
		}
	}
}

func TestNoAddressOfTheHostCountsAsTheWorld(t *testing.T) {
	addresses, err := net.InterfaceAddrs()
	require.NoError(t, err)
	require.NotEmpty(t, addresses)
	for _, address := range addresses {
		assert.False(t, routeLeavesHost(netip.MustParsePrefix(address.String()).Addr()), address)
	}
}
