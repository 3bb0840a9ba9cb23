package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDashboardUsesPlainHTTPOnlyOnLoopback(t *testing.T) {
	tests := []struct {
		address, publicAddress string
		wantOrigin             string
		wantWarning            bool
	}{
		{address: "127.0.0.1:1", publicAddress: "croft.example:1", wantOrigin: "http://127.0.0.1:1"},
		{address: "[::1]:1", wantOrigin: "http://[::1]:1"},
		{address: "localhost:1", wantOrigin: "http://localhost:1"},
		{address: "192.0.2.7:1", publicAddress: "croft.example:1", wantOrigin: "https://croft.example:1"},
		{address: "hub:1", wantOrigin: "https://hub:1", wantWarning: true},
	}
	for _, test := range tests {
		origin, browserWarns := dashboardOrigin(test.address, test.publicAddress)
		assert.Equal(t, test.wantOrigin, origin)
		assert.Equal(t, test.wantWarning, browserWarns, test.address)
	}
}

func TestDashboardOpensOnAModelThatTheTokenSees(t *testing.T) {
	assert.Equal(t, "default", currentOrFirstModel("default", []string{"ci", "default"}))
	assert.Equal(t, "ci", currentOrFirstModel("default", []string{"ci", "web"}))
	assert.Equal(t, "default", currentOrFirstModel("default", nil))
}
