package enlist_test

import (
	"testing"

	"github.com/croftworks/croft/core/enlist"
)

func TestAHostReadsBackAsItWasWritten(t *testing.T) {
	for written, want := range map[string]enlist.Host{
		"edge":                   {Name: "edge"},
		"ops@192.0.2.7:2222":     {User: "ops", Name: "192.0.2.7", Port: "2222"},
		"ada@example.com@edge-3": {User: "ada@example.com", Name: "edge-3"},
		"root@[2001:db8::1]:22":  {User: "root", Name: "2001:db8::1", Port: "22"},
	} {
		if got, err := enlist.ParseHost(written); err != nil || got != want || got.String() != written {
			t.Errorf("%s gives %#v and %v", written, got, err)
		}
	}
}

func TestAHostIsNeverAnOptionOrACommand(t *testing.T) {
	for _, written := range []string{"", "-oProxyCommand=x", "-l@edge", "ops@-edge", "edge;id", "a b", "$(id)", "edge:0", "edge:65536", "ops@", "::1"} {
		if got, err := enlist.ParseHost(written); err == nil {
			t.Errorf("%q gives %#v", written, got)
		}
	}
}
