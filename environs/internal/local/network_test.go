package local

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
)

func tcpAt(address string) privatenet.Endpoint {
	return privatenet.Endpoint{Address: netip.MustParseAddrPort(address), Protocol: privatenet.TCP}
}

func TestAnInstanceReachesItsNameServersItsControllerAndWhatIsAllowed(t *testing.T) {
	inst := Instance{Dir: t.TempDir()}
	toDial, err := inst.RecordOpenings(t.Context(), []string{"localhost:1", "[::1]:2"}, "nameserver 127.0.0.53", []string{"127.0.0.1:3"})
	require.NoError(t, err)
	assert.Equal(t, []string{"localhost:1", "[::1]:2", "127.0.0.1:1"}, toDial)

	open, err := inst.OpenEndpoints(t.Context())
	require.NoError(t, err)
	assert.Subset(t, open, []privatenet.Endpoint{tcpAt("127.0.0.53:53"), tcpAt("127.0.0.1:1"), tcpAt("127.0.0.1:3")})
	assert.NotContains(t, open, privatenet.Endpoint{Address: netip.MustParseAddrPort("127.0.0.1:1"), Protocol: privatenet.UDP})

	_, err = inst.RecordOpenings(t.Context(), []string{"[::1]:2"}, "", nil)
	assert.ErrorContains(t, err, "needs an IPv4 address of the controller")
}

func TestANameThatCannotBeLookedUpAnyMoreKeepsItsFirstAddress(t *testing.T) {
	inst := Instance{Dir: t.TempDir()}
	first := []privatenet.Endpoint{tcpAt("192.0.2.1:443")}
	// No resolver is asked for a name with a space.
	require.NoError(t, durable.WriteJSON(inst.openingsFile(), openings{Allowed: []opening{{Address: "not there:443", Endpoints: first}}}))

	open, err := inst.OpenEndpoints(t.Context())
	require.NoError(t, err)
	assert.Equal(t, first, open)
}
