package terraform

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
)

func unmasked(s string) string { return s }

func TestEachActionIsWordedAsTheEngineMeansIt(t *testing.T) {
	review, err := ParseReview([]byte(`{"resource_changes": [
		{"address": "ephemeral.key.a", "change": {"actions": ["open"]}},
		{"address": "vm.left", "change": {"actions": ["forget"], "before": {"id": "i-1"}}},
		{"address": "vm.b", "change": {"actions": ["forget", "create"]}},
		{"address": "vm.c", "change": {"actions": ["create", "forget"]}},
		{"address": "vm.d", "deposed": "00ff", "change": {"actions": ["delete"]}},
		{"address": "vm.e", "change": {"actions": ["teleport"]}}],
		"action_invocations": [{"address": "action.reboot.web", "config_values": {"force": true, "key": "k"}, "config_sensitive": {"key": true},
			"lifecycle_action_trigger": {"triggering_resource_address": "vm.b", "action_trigger_event": "AfterCreate"}}]}`))
	require.NoError(t, err)
	want := `  . vm.left will no longer be managed, and is not destroyed
./+ vm.b will be replaced, and the old object is forgotten and not destroyed
+/. vm.c will be replaced, and the old object is forgotten and not destroyed
  - vm.d (deposed object 00ff) will be destroyed
  ? vm.e has the unknown action ["teleport"]; see the plan's JSON
  ! action.reboot.web will be invoked, on AfterCreate of vm.b
      + force = true
      + key = (sensitive)
`
	if diff := cmp.Diff(want, review.Diff(false, unmasked)); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanThatInvokesAnActionIsNotOutlined(t *testing.T) {
	created := parseEvent([]byte(`{"type": "planned_change", "change": {"action": "create", "resource": {"addr": "vm.a"}}}`))
	invoked := parseEvent([]byte(`{"type": "planned_action_invocation"}`))
	if diff, ok := Outline([]PlannedAction{*created.Planned, *invoked.Planned}, unmasked); ok {
		t.Error(diff)
	}
}

func TestALargeValueLeavesRoomForTheResourcesAfterIt(t *testing.T) {
	review, err := ParseReview([]byte(`{"resource_changes": [
		{"address": "vm.a", "change": {"actions": ["create"], "after": {"data": "` + strings.Repeat("x", 2*maxDiff) + `"}}},
		{"address": "vm.b", "change": {"actions": ["delete"]}}]}`))
	require.NoError(t, err)
	if diff := review.Diff(false, unmasked); !strings.HasSuffix(diff, "more bytes are cut)\n  - vm.b will be destroyed\n") {
		t.Error(diff[len(diff)-100:])
	}
}
