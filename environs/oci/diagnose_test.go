package oci

import (
	"errors"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/diagnosis"
)

func TestTheSettingThatForbidsUserNamespacesIsNamed(t *testing.T) {
	const (
		maximum  = "user/max_user_namespaces"
		clone    = "kernel/unprivileged_userns_clone"
		appArmor = "kernel/apparmor_restrict_unprivileged_userns"
	)
	for _, test := range []struct {
		setting, value  string
		privilege       privilege
		containerHasRun bool
		wantFix         string
	}{
		{setting: maximum, value: "0", privilege: realRoot, wantFix: "user.max_user_namespaces="},
		{setting: maximum, value: "100", privilege: rootless},
		{setting: clone, value: "0", privilege: rootless, wantFix: "unprivileged_userns_clone=1"},
		{setting: clone, value: "0", privilege: realRoot},
		{setting: appArmor, value: "1", privilege: rootless, wantFix: "/opt/runc an AppArmor profile"},
		{setting: appArmor, value: "1", privilege: rootless, containerHasRun: true},
		{setting: appArmor, value: "1", privilege: realRoot},
	} {
		sysctl := fstest.MapFS{test.setting: {Data: []byte(test.value + "\n")}}
		finding := diagnoseUserNamespaces(sysctl, test.privilege, "/opt/runc", test.containerHasRun)
		if test.wantFix == "" {
			assert.Equal(t, diagnosis.OK, finding.Verdict, "%+v", test)
		} else {
			assert.Equal(t, diagnosis.Warning, finding.Verdict, "%+v", test)
			assert.Contains(t, finding.Fix, test.wantFix)
		}
	}
}

func TestTheFixForMissingCgroupsDependsOnTheirVersion(t *testing.T) {
	group := cgroup{path: "/trial"}
	assert.Equal(t, passed("cgroups", "version 1, which can limit cores and mem"), diagnoseCgroups(group, false))
	assert.Equal(t, passed("cgroups", "version 2, which can limit cores and mem"), diagnoseCgroups(group, true))
	assert.Contains(t, diagnoseCgroups(noCgroup, false).Fix, "unified_cgroup_hierarchy=1")
	assert.Contains(t, diagnoseCgroups(noCgroup, true).Fix, "Delegate=cpu memory")
}

func TestAFailedTrialIsOnlyAWarning(t *testing.T) {
	assert.Equal(t,
		diagnosis.Finding{Check: "image", Verdict: diagnosis.OK, Message: "it ran"},
		trialFinding("image", nil, "it ran", "mend it"))
	assert.Equal(t,
		diagnosis.Finding{Check: "image", Verdict: diagnosis.Warning, Message: "no overlay", Fix: "mend it"},
		trialFinding("image", errors.New("no overlay"), "it ran", "mend it"))
}
