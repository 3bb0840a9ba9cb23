package lxd

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// newCredential returns a credential with a new client certificate.
func newCredential(t *testing.T) model.Secrets {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return model.Secrets{
		"LXD_CLIENT_CERT": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		"LXD_CLIENT_KEY":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func TestAnEndpointIsASocketOrAnHTTPSURLWithAPort(t *testing.T) {
	credential := newCredential(t)
	for endpoint, want := range map[string]struct {
		endpoint  string
		overHTTPS bool
	}{
		"":                          {endpoint: ""},
		"/srv/lxd.socket":           {endpoint: "/srv/lxd.socket"},
		"unix:///srv/lxd.socket":    {endpoint: "/srv/lxd.socket"},
		"https://lxd.example.com":   {endpoint: "https://lxd.example.com:8443", overHTTPS: true},
		"https://[2001:db8::1]:443": {endpoint: "https://[2001:db8::1]:443", overHTTPS: true},
	} {
		settings := model.Settings{"endpoint": endpoint}
		servers, err := parseServers(settings, credential)
		require.NoError(t, err, endpoint)
		require.Len(t, servers, 1)
		assert.Equal(t, want.endpoint, servers[0].endpoint)
		assert.Equal(t, want.overHTTPS, servers[0].overHTTPS)
		assert.Equal(t, "default", servers[0].project)

		assert.Equal(t, want.overHTTPS, Provider{}.Describe().Remote(settings))
		assert.Equal(t, !want.overHTTPS, Provider{}.Describe().OnHost(settings))
	}
}

func TestANamedServerPrefersItsOwnCertificate(t *testing.T) {
	credential := newCredential(t)
	credential["LXD_SERVER_CERT"] = "shared"
	credential["LXD_SERVER_CERT_b"] = "own"
	settings := model.Settings{"servers": "a=https://192.0.2.1, b=https://192.0.2.2", "project": "lab"}

	servers, err := parseServers(settings, credential)
	require.NoError(t, err)
	require.Len(t, servers, 2)
	assert.Equal(t, "shared", servers[0].connectArgs.TLSServerCert)
	assert.Equal(t, "own", servers[1].connectArgs.TLSServerCert)
	assert.Equal(t, "lab", servers[1].project)
	assert.True(t, Provider{}.Describe().Remote(settings))
}

func TestABadSettingIsRefused(t *testing.T) {
	for _, test := range []struct {
		settings model.Settings
		wantErr  string
	}{
		{settings: model.Settings{"endpoint": "http://192.0.2.1"}, wantErr: "is neither https://HOST:PORT nor"},
		{settings: model.Settings{"endpoint": "https://:8443"}, wantErr: "is neither https://HOST:PORT nor"},
		{settings: model.Settings{"endpoint": "lxd.socket"}, wantErr: "is neither https://HOST:PORT nor"},
		{settings: model.Settings{"endpoint": "https://192.0.2.1"}, wantErr: "needs a credential with a certificate"},
		{settings: model.Settings{"endpoint": "/a", "servers": "b=/b"}, wantErr: "and not both"},
		{settings: model.Settings{"servers": "a"}, wantErr: "is not NAME=ENDPOINT"},
		{settings: model.Settings{"servers": "a:1=/a"}, wantErr: "is not NAME=ENDPOINT"},
		{settings: model.Settings{"servers": "a=/a,a=/b"}, wantErr: "of a twice"},
		{settings: model.Settings{"servers": "a=/a,b=unix:///a"}, wantErr: "of b twice"},
		{settings: model.Settings{"servers": ", "}, wantErr: "names no server"},
		{settings: model.Settings{"image-server": "ftp://example.com"}, wantErr: "is not an https URL"},
		{settings: model.Settings{"image-server": "https://{stream}"}, wantErr: "is not an https URL"},
		{settings: model.Settings{"image-protocol": "oci"}, wantErr: "simplestreams or lxd"},
		{settings: model.Settings{"profiles": "a,,b"}, wantErr: "is not a valid profile"},
	} {
		_, err := Provider{}.Open(environs.OpenParams{Config: environs.Config{Settings: test.settings}})
		assert.ErrorContains(t, err, test.wantErr, test.settings)
	}
}

func TestMachineOptionsHaveDefaults(t *testing.T) {
	got, err := parseMachineOptions(nil)
	require.NoError(t, err)
	assert.Equal(t, machineOptions{profiles: []string{"default"}, imageProtocol: "simplestreams"}, got)

	const server = "https://{stream}.example.com"
	got, err = parseMachineOptions(model.Settings{"profiles": "a,b", "image-server": server, "image-protocol": "lxd"})
	require.NoError(t, err)
	assert.Equal(t, machineOptions{profiles: []string{"a", "b"}, imageServer: server, imageProtocol: "lxd"}, got)
}

func TestAMachineThatLXDCannotHaveIsRefused(t *testing.T) {
	check := (&environ{}).Check
	assert.NoError(t, check(machine.Spec{}))
	assert.NoError(t, check(machine.Spec{Constraints: constraints.Value{Mem: 64 * constraints.MiB}}))
	for wantErr, spec := range map[string]machine.Spec{
		"mem=63M is too little": {Constraints: constraints.Value{Mem: 63 * constraints.MiB}},
		"no instance types":     {Constraints: constraints.Value{InstanceTypes: []string{"big"}}},
		"simplestreams or lxd":  {Settings: machine.Overrides{"image-protocol": "oci"}},
	} {
		assert.ErrorContains(t, check(spec), wantErr)
	}
}

func TestOnlyAChangedConfigReplacesTheServers(t *testing.T) {
	e := &environ{}
	config := environs.Config{Settings: model.Settings{"servers": "a=/a,b=/b"}}
	require.NoError(t, e.SetConfig(config))
	first := e.cloud.Load()

	require.NoError(t, e.SetConfig(config))
	assert.Same(t, first, e.cloud.Load())

	config.Secrets = model.Secrets{"LXD_SERVER_CERT": "new"}
	require.NoError(t, e.SetConfig(config))
	assert.NotSame(t, first, e.cloud.Load())

	zones, err := e.Zones(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, zones)
}
