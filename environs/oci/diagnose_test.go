package oci

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheSettingThatForbidsUserNamespacesIsNamed(t *testing.T) {
	for _, c := range []struct {
		name, value string
		user        user
		ran         bool
		fix         string
	}{
		{name: "user/max_user_namespaces", value: "0", user: realRoot, ran: false, fix: "user.max_user_namespaces="},
		{name: "kernel/unprivileged_userns_clone", value: "0", user: rootless, ran: false, fix: "unprivileged_userns_clone=1"},
		{name: "kernel/apparmor_restrict_unprivileged_userns", value: "1", user: rootless, ran: false, fix: "/opt/runc an AppArmor profile"},
		{name: "kernel/apparmor_restrict_unprivileged_userns", value: "1", user: rootless, ran: true, fix: ""},
		{name: "kernel/apparmor_restrict_unprivileged_userns", value: "1", user: realRoot, ran: false, fix: ""},
	} {
		f := diagnoseNamespaces(fstest.MapFS{c.name: {Data: []byte(c.value + "\n")}}, c.user, "/opt/runc", c.ran)
		if !strings.Contains(f.Fix, c.fix) || (c.fix == "") != (f.Fix == "") {
			t.Errorf("%+v gives %+v", c, f)
		}
	}
}
