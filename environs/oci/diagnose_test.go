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
		{"user/max_user_namespaces", "0", realRoot, false, "user.max_user_namespaces="},
		{"kernel/unprivileged_userns_clone", "0", rootless, false, "unprivileged_userns_clone=1"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", rootless, false, "/opt/runc an AppArmor profile"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", rootless, true, ""},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", realRoot, false, ""},
	} {
		f := diagnoseNamespaces(fstest.MapFS{c.name: {Data: []byte(c.value + "\n")}}, c.user, "/opt/runc", c.ran)
		if !strings.Contains(f.Fix, c.fix) || (c.fix == "") != (f.Fix == "") {
			t.Errorf("%+v gives %+v", c, f)
		}
	}
}
