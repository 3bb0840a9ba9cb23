package oci

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs/internal/local"
)

func TestANewInstanceIsPrivateUnlessItsCloudOrItselfSaysOtherwise(t *testing.T) {
	for _, test := range []struct {
		name            string
		id              machine.ID
		settings        machine.Overrides
		cloudHasHostNet bool
		want            networkKind
	}{
		{name: "a machine", id: "0", want: privateNetwork},
		{name: "a container", id: "0/oci/0", want: privateNetwork},
		{name: "a machine that asks", id: "0", settings: machine.Overrides{"network": "host"}, want: hostNetwork},
		{name: "a container of such a cloud", id: "0/oci/0", cloudHasHostNet: true, want: hostNetwork},
		{name: "one with allow", id: "0/oci/0", settings: machine.Overrides{"allow": "a:1"}, cloudHasHostNet: true, want: privateNetwork},
		{name: "a machine of a controller in such a machine", id: "0", cloudHasHostNet: true, want: privateNetwork},
	} {
		t.Setenv(hostNetworkVariable, "")
		if test.cloudHasHostNet {
			t.Setenv(hostNetworkVariable, "1")
		}
		assert.Equal(t, test.want, kindForNew(launch.Params{Machine: test.id, Settings: test.settings}), test.name)
	}
}

func TestAnInstanceThatWasRecordedWithoutANetworkHasTheHosts(t *testing.T) {
	assert.Equal(t, hostNetwork, networkOf(local.Instance{}).kind)
}

func TestABadNetworkIsRefused(t *testing.T) {
	for _, subnet := range []string{"ten", "10.0.0.0/7", "10.0.0.0/30", "10.0.0.1/24", "127.0.0.0/8", "fd00::/16"} {
		_, err := parseNetwork(machine.Overrides{"network": "bridge", "subnet": subnet})
		assert.ErrorContains(t, err, "is not an IPv4 network from /8 to /29", subnet)
	}
	_, err := parseNetwork(machine.Overrides{"network": "none"})
	assert.EqualError(t, err, `network is private, bridge or host, not "none"`)
}

func TestOnlyABridgedInstanceWithoutOpeningsWasMadeForCNI(t *testing.T) {
	inst := local.Instance{Dir: t.TempDir(), Settings: machine.Overrides{"network": "bridge", "subnet": "10.77.0.0/16"}}
	assert.True(t, wasMadeForCNI(inst))
	assert.Equal(t, cniBridge{subnet: netip.MustParsePrefix("10.77.0.0/16")}, cniBridgeOf(inst))
	assert.False(t, wasMadeForCNI(local.Instance{Dir: inst.Dir}))

	_, err := inst.RecordOpenings(t.Context(), []string{"127.0.0.1:1"}, "", nil)
	require.NoError(t, err)
	assert.False(t, wasMadeForCNI(inst))
}
