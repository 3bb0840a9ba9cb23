package privatenet

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachSlotHasAnAddressOfItsOwnWithinTheSubnet(t *testing.T) {
	for typed, wantSlots := range map[string]int{"10.1.2.8/29": 5, "10.1.2.0/23": 509, "10.0.0.0/8": 65533} {
		subnet := netip.MustParsePrefix(typed)
		assert.Equal(t, wantSlots, slotsIn(subnet))

		previous := Config{Subnet: subnet}.HostAddress()
		for slot := range wantSlots {
			if address := slotAddress(subnet, slot); address != previous.Next() {
				t.Fatalf("slot %d of %s has %s", slot, subnet, address)
			}
			previous = previous.Next()
		}
		assert.True(t, subnet.Contains(previous.Next()), "the broadcast address is left out")
	}
}

func TestAMachineGetsItsPreviousAddressIfThatIsFree(t *testing.T) {
	subnet := netip.MustParsePrefix("10.1.2.8/29")
	leased := netip.MustParseAddr("10.1.2.10")
	candidatesAfter := func(previous string) []netip.Addr {
		choice := AddressChoice{Previous: netip.MustParseAddr(previous), IsLeased: func(a netip.Addr) bool { return a == leased }}
		return slices.Collect(choice.candidates(subnet))
	}

	assert.Equal(t, "10.1.2.12", candidatesAfter("10.1.2.12")[0].String())
	assert.NotContains(t, candidatesAfter("10.1.2.10"), leased)
	assert.Len(t, candidatesAfter("192.0.2.1"), slotsIn(subnet)-1)
}

func TestALinksNameFitsWhatLinuxAllows(t *testing.T) {
	name := linkName(netip.MustParseAddr("10.79.0.2"))
	assert.Equal(t, "croftp0a4f0002", name)
	assert.Less(t, len(name), 16)
}

func TestTheFirstSubnetThatTheHostDoesNotUseIsChosen(t *testing.T) {
	for _, test := range []struct{ link, address, want string }{
		{link: "eth0", address: "192.168.1.5/24", want: "10.79.0.0/16"},
		{link: "croftp0a4f0002", address: "10.79.0.1/32", want: "10.79.0.0/16"},
		{link: "eth0", address: "10.79.3.4/32", want: "10.80.0.0/16"},
		{link: "eth0", address: "10.0.0.5/8", want: "172.29.0.0/16"},
	} {
		subnet, err := firstFree(PrivateSubnets, []assignedAddress{{link: test.link, prefix: netip.MustParsePrefix(test.address)}})
		require.NoError(t, err)
		assert.Equal(t, test.want, subnet.String(), test.address)
	}

	_, err := firstFree(PrivateSubnets[:1], []assignedAddress{{link: "wg0", prefix: netip.MustParsePrefix("10.79.0.1/24")}})
	assert.EqualError(t, err, "subnet 10.79.0.0/16 overlaps 10.79.0.1/24 of the host's wg0")
}

func TestAllowTakesSingleAddressesWithTheirPorts(t *testing.T) {
	allowed, err := ParseAllow("localhost:5000, 10.0.0.1:443", "registry.example.com:80,")
	require.NoError(t, err)
	assert.Equal(t, []string{"localhost:5000", "10.0.0.1:443", "registry.example.com:80"}, allowed)

	for _, bad := range []string{"localhost", ":80", "a:0", "a:65536", "a:http", "10.0.0.0/8:80", "[::1]:80", "http://a:80"} {
		_, err := ParseAllow(bad)
		assert.ErrorContains(t, err, "is not a host name or an IPv4 address with a port", bad)
	}
}

func TestOnlyThePortOfDNSIsOpenedToANameServer(t *testing.T) {
	conf := ResolvConf("# nameserver 10.0.0.9\nsearch a b\nnameserver 169.254.0.53\r\nnameserver ::1\nnameserver\n")
	server := netip.MustParseAddrPort("169.254.0.53:53")
	assert.Equal(t, []Endpoint{{Address: server, Protocol: UDP}, {Address: server, Protocol: TCP}}, conf.Endpoints())
	assert.Equal(t, []string{"a", "b"}, conf.SearchDomains())
}

func TestAGroupShowsItsClassAndDiffersByPeers(t *testing.T) {
	for _, class := range []Class{Alone, WithPeers, WithHost} {
		assert.Equal(t, classGroup(class), Routed{Class: class}.group()&classMask)
	}
	assert.NotEqual(t, Routed{Class: WithPeers, Peers: "a"}.group(), Routed{Class: WithPeers, Peers: "b"}.group())
}

func TestAGroupDependsOnlyOnWhichEndpointsAreOpen(t *testing.T) {
	groupOf := func(open []Endpoint) group { return Routed{Config: Config{Open: open}}.group() }
	web := Endpoint{Address: netip.MustParseAddrPort("127.0.0.1:80"), Protocol: TCP}
	dns := Endpoint{Address: netip.MustParseAddrPort("127.0.0.1:53"), Protocol: UDP}
	dnsOverTCP := Endpoint{Address: dns.Address, Protocol: TCP}

	assert.Equal(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{dns, web, dns}))
	assert.NotEqual(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{web, dnsOverTCP}))
	assert.NotEqual(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{web}))
	assert.Positive(t, int32(groupOf(nil)))
}
