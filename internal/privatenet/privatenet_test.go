package privatenet

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSlotHasAnAddressOfItsOwnWithinTheSubnet(t *testing.T) {
	for typed, wantSlots := range map[string]int{"10.1.2.8/29": 5, "10.1.2.0/23": 509, "10.0.0.0/8": 65533} {
		subnet := netip.MustParsePrefix(typed)
		assert.Equal(t, wantSlots, slotsIn(subnet))

		previous := hostAddress(subnet)
		for slot := range wantSlots {
			if address := slotAddress(subnet, slot); address != previous.Next() {
				t.Fatalf("slot %d of %s has %s", slot, subnet, address)
			}
			previous = previous.Next()
		}
		assert.True(t, subnet.Contains(previous.Next()), "the broadcast address is left out")
	}
}

func TestALinksNameFitsWhatLinuxAllows(t *testing.T) {
	name := linkName(netip.MustParseAddr("10.79.0.2"))
	assert.Equal(t, "croftp0a4f0002", name)
	assert.Less(t, len(name), 16)
}

func TestAGroupDependsOnlyOnWhichEndpointsAreOpen(t *testing.T) {
	web := Endpoint{Address: netip.MustParseAddrPort("127.0.0.1:80"), Protocol: TCP}
	dns := Endpoint{Address: netip.MustParseAddrPort("127.0.0.1:53"), Protocol: UDP}
	dnsOverTCP := Endpoint{Address: dns.Address, Protocol: TCP}

	assert.Equal(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{dns, web, dns}))
	assert.NotEqual(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{web, dnsOverTCP}))
	assert.NotEqual(t, groupOf([]Endpoint{web, dns}), groupOf([]Endpoint{web}))
	assert.Positive(t, int32(groupOf(nil)))
}
