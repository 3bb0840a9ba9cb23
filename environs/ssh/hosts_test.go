package ssh

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/model"
)

func TestAHostGetsTheDefaultUserAndLosesTheDefaultPort(t *testing.T) {
	hosts, err := parseHosts(model.Settings{"hosts": "a:22, ada@b:2222\nc", "user": "ops"})
	require.NoError(t, err)
	want := []enlist.Host{{User: "ops", Name: "a"}, {User: "ada", Name: "b", Port: "2222"}, {User: "ops", Name: "c"}}
	assert.Equal(t, want, hosts)

	hosts, err = parseHosts(model.Settings{"hosts": "a"})
	require.NoError(t, err)
	assert.Equal(t, []enlist.Host{{User: "root", Name: "a"}}, hosts)
}

func TestABadListOfHostsIsRefused(t *testing.T) {
	var thousand strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&thousand, "host%d,", i)
	}
	_, err := parseHosts(model.Settings{"hosts": thousand.String()})
	assert.NoError(t, err)

	for list, wantErr := range map[string]string{
		thousand.String() + "more": "hosts has from 1 to 1000 hosts",
		",":                        "hosts has from 1 to 1000 hosts",
		"a,ops@a:22":               "hosts has a twice",
		"a:port":                   "bad setting hosts",
	} {
		_, err := parseHosts(model.Settings{"hosts": list})
		assert.ErrorContains(t, err, wantErr)
	}
}

func TestEveryHostHasAValidZoneName(t *testing.T) {
	for written, want := range map[string]string{
		"ops@edge":           "edge",
		"edge:2222":          "edge:2222",
		"[2001:db8::1]":      "2001:db8::1",
		"[2001:db8::1]:2222": "2001:db8::1/2222",
		"[::1]:2222":         "0::1/2222",
	} {
		host, err := enlist.ParseHost(written)
		require.NoError(t, err)
		assert.Equal(t, want, zoneOf(host))
		assert.NoError(t, constraints.ValidateName("zone", zoneOf(host)))
	}
}

func TestACloudIsRemoteIfAnyHostIsNotOnLoopback(t *testing.T) {
	assert.False(t, hasRemoteHost(model.Settings{"hosts": "localhost,127.0.0.2:2222,[::1]"}))
	assert.True(t, hasRemoteHost(model.Settings{"hosts": "localhost,192.0.2.7"}))
}
