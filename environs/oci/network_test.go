package oci

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/testing/testfiles"
)

func bridgeOn(subnet string) network {
	return network{kind: bridgeNetwork, subnet: netip.MustParsePrefix(subnet)}
}

func TestEachKindOfNetworkHasADefaultSubnet(t *testing.T) {
	for _, test := range []struct {
		kind, subnet string
		privilege    privilege
		want         string
	}{
		{kind: "private", privilege: realRoot, want: "10.79.0.0/16"},
		{kind: "private", privilege: namespacedRoot, want: "10.80.0.0/16"},
		{kind: "bridge", privilege: realRoot, want: "10.77.0.0/16"},
		{kind: "bridge", privilege: namespacedRoot, want: "10.78.0.0/16"},
		{kind: "bridge", subnet: "10.0.0.0/8", want: "10.0.0.0/8"},
		{kind: "bridge", subnet: "192.168.0.8/29", want: "192.168.0.8/29"},
	} {
		got, err := parseNetwork(machine.Overrides{"network": test.kind, "subnet": test.subnet}, test.privilege)
		require.NoError(t, err)
		assert.Equal(t, test.want, got.subnet.String())
		assert.True(t, got.isOwn())
	}
}

func TestAnInstanceThatWasRecordedWithoutANetworkHasTheHosts(t *testing.T) {
	assert.Equal(t, hostNetwork, (&runcRuntime{}).networkOf(local.Instance{}).kind)
}

func TestAllowTakesSingleAddressesWithTheirPorts(t *testing.T) {
	allowed, err := parseAllow("localhost:5000, 10.0.0.1:443 registry.example.com:80,")
	require.NoError(t, err)
	assert.Equal(t, []string{"localhost:5000", "10.0.0.1:443", "registry.example.com:80"}, allowed)

	for _, bad := range []string{"localhost", ":80", "a:0", "a:65536", "a:http", "10.0.0.0/8:80", "[::1]:80", "http://a:80"} {
		_, err := parseAllow(bad)
		assert.ErrorContains(t, err, "is not a host name or an IPv4 address with a port", bad)
	}
}

func TestOnlyThePortOfDNSIsOpenedToANameServer(t *testing.T) {
	endpoints := nameServerEndpoints("# nameserver 10.0.0.9\nsearch a\nnameserver 169.254.0.53\r\nnameserver ::1\nnameserver\n")
	require.Len(t, endpoints, 2)
	for _, endpoint := range endpoints {
		assert.Equal(t, "169.254.0.53:53", endpoint.Address.String())
	}
}

func TestABadNetworkIsRefused(t *testing.T) {
	for _, subnet := range []string{"ten", "10.0.0.0/7", "10.0.0.0/30", "10.0.0.1/24", "127.0.0.0/8", "fd00::/16"} {
		_, err := parseNetwork(machine.Overrides{"network": "bridge", "subnet": subnet}, realRoot)
		assert.ErrorContains(t, err, "is not an IPv4 network from /8 to /29", subnet)
	}
	_, err := parseNetwork(machine.Overrides{"network": "none"}, realRoot)
	assert.EqualError(t, err, `network is private, bridge or host, not "none"`)
}

func TestEachSubnetHasItsOwnBridgeWhoseNameFitsAnInterface(t *testing.T) {
	name := bridgeOn("10.77.0.0/16").bridgeName()
	assert.Regexp(t, `^croft[0-9a-f]{8}$`, name)
	assert.NotEqual(t, name, bridgeOn("10.77.0.0/24").bridgeName())
}

func TestABridgeNeedsRootAndASubnetThatTheHostDoesNotUse(t *testing.T) {
	assert.EqualError(t, bridgeOn("10.77.0.0/16").checkPossible(rootless), "network=bridge needs root")
	assert.ErrorContains(t, bridgeOn("127.1.0.0/16").checkSubnetIsFree(), "overlaps 127.0.0.1/8")
}

func TestAControllerOnLoopbackIsDialledAtTheGateway(t *testing.T) {
	for _, test := range []struct {
		given, want  []string
		wantUntested string
	}{
		{given: nil, want: nil},
		{given: []string{"example.com:1"}, want: []string{"example.com:1"}},
		{given: []string{"example.com:1", "[::1]:2"}, want: []string{"10.77.0.1:2", "example.com:1"}},
		{
			given:        []string{"localhost:1", "127.0.0.1:2"},
			want:         []string{"10.77.0.1:1", "10.77.0.1:2"},
			wantUntested: "10.77.0.1:1",
		},
	} {
		inst := local.Instance{Dir: t.TempDir()}
		got, err := bridgeOn("10.77.0.0/16").prepareControllerAddresses(inst, test.given)
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
		if test.wantUntested == "" {
			assert.NoFileExists(t, untestedAddressFile(inst))
		} else {
			assert.Equal(t, test.wantUntested, testfiles.Read(t, filepath.Join(inst.Dir, "only-way")))
		}
	}
}

func TestTheControllersAddressIsTestedOnlyOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	inst := local.Instance{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(untestedAddressFile(inst), []byte(listener.Addr().String()), 0o600))

	assert.NoError(t, testControllerAddress(t.Context(), inst))
	require.NoError(t, listener.Close())
	assert.NoError(t, testControllerAddress(t.Context(), inst))
}
