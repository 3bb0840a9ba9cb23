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

func bridgeOn(subnet string) network { return network{subnet: netip.MustParsePrefix(subnet)} }

func TestANetworkIsTheHostsOrABridgeWithADefaultSubnet(t *testing.T) {
	for _, test := range []struct {
		kind, subnet string
		privilege    privilege
		want         network
	}{
		{kind: "", want: network{}},
		{kind: "host", subnet: "10.1.0.0/16", want: network{}},
		{kind: "bridge", privilege: realRoot, want: bridgeOn("10.77.0.0/16")},
		{kind: "bridge", privilege: namespacedRoot, want: bridgeOn("10.78.0.0/16")},
		{kind: "bridge", subnet: "10.0.0.0/8", want: bridgeOn("10.0.0.0/8")},
		{kind: "bridge", subnet: "192.168.0.8/29", want: bridgeOn("192.168.0.8/29")},
	} {
		got, err := parseNetwork(machine.Overrides{"network": test.kind, "subnet": test.subnet}, test.privilege)
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
	}
}

func TestABadNetworkIsRefused(t *testing.T) {
	for _, subnet := range []string{"ten", "10.0.0.0/7", "10.0.0.0/30", "10.0.0.1/24", "127.0.0.0/8", "fd00::/16"} {
		_, err := parseNetwork(machine.Overrides{"network": "bridge", "subnet": subnet}, realRoot)
		assert.ErrorContains(t, err, "is not an IPv4 network from /8 to /29", subnet)
	}
	_, err := parseNetwork(machine.Overrides{"network": "none"}, realRoot)
	assert.EqualError(t, err, `network is host or bridge, not "none"`)
}

func TestEachSubnetHasItsOwnBridgeWhoseNameFitsAnInterface(t *testing.T) {
	name := bridgeOn("10.77.0.0/16").bridgeName()
	assert.Regexp(t, `^croft[0-9a-f]{8}$`, name)
	assert.NotEqual(t, name, bridgeOn("10.77.0.0/24").bridgeName())
}

func TestABridgeNeedsRootAndASubnetThatTheHostDoesNotUse(t *testing.T) {
	assert.EqualError(t, bridgeOn("10.77.0.0/16").checkCanBridge(rootless), "network=bridge needs root")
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
