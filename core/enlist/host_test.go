package enlist_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/enlist"
)

func TestAHostReadsBackAsItWasWritten(t *testing.T) {
	hostsByWritten := map[string]enlist.Host{
		"edge":                   {Name: "edge"},
		"ops@192.0.2.7:65535":    {User: "ops", Name: "192.0.2.7", Port: "65535"},
		"ada@example.com@edge-3": {User: "ada@example.com", Name: "edge-3"},
		"root@[2001:db8::1]:1":   {User: "root", Name: "2001:db8::1", Port: "1"},
		"[2001:db8::]":           {Name: "2001:db8::"},
	}
	for written, want := range hostsByWritten {
		got, err := enlist.ParseHost(written)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, written, got.String())
	}
}

func TestAHostIsNeverAnOptionOrACommand(t *testing.T) {
	for _, written := range []string{
		"", "ops@", "::1", "edge:0", "edge:65536",
		"-oProxyCommand=x", "-l@edge", "ops@-edge", "edge;id", "a b", "$(id)",
	} {
		_, err := enlist.ParseHost(written)
		assert.ErrorContains(t, err, "is not USER@HOST or USER@HOST:PORT", written)
	}
}
