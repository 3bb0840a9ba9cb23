package controller

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWellFormedNetworkSettingsAreValid(t *testing.T) {
	valid := []Network{
		{},
		{Listen: ":0"},
		{Listen: "[::1]:65535", Metrics: "localhost:0"},
		{Metrics: None, TLSCert: None, Advertise: []string{None}},
		{TLSCert: "cert.pem", TLSKey: "key.pem"},
		{Advertise: []string{"croft.example.com", "a:1", "192.0.2.1", "2001:db8::1", "[2001:db8::1]:65535"}},
	}
	for _, network := range valid {
		assert.NoError(t, network.Validate(), "%+v", network)
	}

	invalid := map[string][]Network{
		"cannot listen on": {{Listen: "17170"}, {Listen: None}, {Listen: ":65536"}, {Metrics: "host:http"}},
		"go together":      {{TLSCert: "cert.pem"}, {TLSKey: "key.pem"}},
	}
	for _, address := range []string{"", "host:0", "0.0.0.0", "[::]:1", "fe80::1%eth0", "-host", "under_score"} {
		invalid["cannot advertise"] = append(invalid["cannot advertise"], Network{Advertise: []string{address}})
	}
	for message, networks := range invalid {
		for _, network := range networks {
			assert.ErrorContains(t, network.Validate(), message, "%+v", network)
		}
	}
}

func TestEmptyNetworkSettingsAreRememberedAndNoneClearsThem(t *testing.T) {
	last := Network{Listen: "a:1", Advertise: []string{"b"}, Metrics: "c:2", TLSCert: "cert", TLSKey: "key"}
	other := Network{Listen: "x:7", Advertise: []string{"y"}, Metrics: "z:8", TLSCert: "cert2", TLSKey: "key2"}
	for name, test := range map[string]struct{ requested, last, want Network }{
		"the first start has the default": {want: Network{Listen: DefaultListen}},
		"nothing requested keeps all":     {last: last, want: last},
		"what is requested wins":          {requested: other, last: last, want: other},
		"none clears": {
			requested: Network{Advertise: []string{None}, Metrics: None, TLSCert: None},
			last:      last,
			want:      Network{Listen: "a:1"},
		},
		"any port means the last port": {
			requested: Network{Listen: "x:0"},
			last:      Network{Listen: "a:1"},
			want:      Network{Listen: "x:1"},
		},
		"any port stays so at first": {requested: Network{Listen: "x:0"}, want: Network{Listen: "x:0"}},
	} {
		assert.Equal(t, test.want, test.requested.withRemembered(test.last), name)
	}
}

func TestSettingsAreInUseIfTheyWouldChangeNothing(t *testing.T) {
	dir := Dir(t.TempDir())
	require.NoError(t, dir.rememberNetwork(Network{Listen: "a:1", Metrics: "c:2"}))

	assert.True(t, Network{}.InUse(dir))
	assert.True(t, Network{Listen: "a:0", Metrics: "c:2"}.InUse(dir))
	assert.False(t, Network{Listen: "a:2"}.InUse(dir))
	assert.False(t, Network{Metrics: None}.InUse(dir))

	require.NoError(t, os.WriteFile(dir.path(networkFile), []byte("{"), 0o600))
	assert.False(t, Network{}.InUse(dir))
	_, err := dir.Listen()
	assert.ErrorContains(t, err, "cannot read "+dir.path(networkFile))
}

func TestAgentsAreToldTheAdvertisedAddressesAndControllersTheDirectOnesFirst(t *testing.T) {
	self, err := Network{Listen: "192.0.2.1:7"}.controllerAddresses()
	require.NoError(t, err)
	assert.Equal(t, []string{"192.0.2.1:7"}, self.Addresses)
	assert.Equal(t, []string{"192.0.2.1:7"}, self.Direct)

	self, err = Network{Listen: "192.0.2.1:7", Advertise: []string{"balancer:443", "name"}}.controllerAddresses()
	require.NoError(t, err)
	assert.Equal(t, []string{"balancer:443", "name:7"}, self.Addresses)
	assert.Equal(t, []string{"192.0.2.1:7", "balancer:443", "name:7"}, self.Direct)

	for _, everywhere := range []string{":7", "0.0.0.0:7", "[::]:7"} {
		self, err = Network{Listen: everywhere}.controllerAddresses()
		require.NoError(t, err)
		assert.Equal(t, "127.0.0.1:7", self.Addresses[0], "loopback comes first")
	}
}
