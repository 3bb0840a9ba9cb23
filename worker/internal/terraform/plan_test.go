package terraform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
)

func unmasked(s string) string { return s }

// maskHunter2 is the mask of a job whose only secret is "hunter2".
func maskHunter2(s string) string { return strings.ReplaceAll(s, "hunter2", "***") }

func mustParsePlan(t *testing.T, planJSON string) *ParsedPlan {
	t.Helper()
	plan, err := ParsePlan([]byte(planJSON))
	require.NoError(t, err)
	return plan
}

func planned(action, address string) PlannedAction {
	result := PlannedAction{Action: action}
	result.Resource.Addr = address
	return result
}

func TestAPlanThatIsNotJSONIsRefused(t *testing.T) {
	_, err := ParsePlan([]byte(`{"resource_changes": [`))
	assert.ErrorContains(t, err, "cannot read the plan's JSON")
}

func TestMachineIDsComeFromTheMachinesOutput(t *testing.T) {
	const none = ""
	tests := []struct {
		name   string
		output string
		want   map[string]instance.ID
	}{
		{name: "a known id", output: `"after": {"web": {"id": "i-2"}}`, want: map[string]instance.ID{"web": "i-2"}},
		{
			name:   "a number keeps all its digits",
			output: `"after": {"web": {"id": 12345678901234567890}}`,
			want:   map[string]instance.ID{"web": "12345678901234567890"},
		},
		{
			name:   "an unknown id",
			output: `"after": {"web": {}}, "after_unknown": {"web": {"id": true}}`,
			want:   map[string]instance.ID{"web": none},
		},
		{name: "an unknown machine", output: `"after_unknown": {"web": true}`, want: map[string]instance.ID{"web": none}},
		{name: "an unknown output", output: `"after_unknown": true`, want: map[string]instance.ID{"web": none}},
		{name: "an absent machine", output: `"after": {}, "after_unknown": false`, want: map[string]instance.ID{}},
		{name: "a null id", output: `"after": {"web": {"id": null}}`, want: map[string]instance.ID{}},
		{name: "a machine that goes", output: `"before": {"web": {"id": "i-1"}}`, want: map[string]instance.ID{}},
		{name: "an undeclared machine", output: `"after": {"db": {"id": "i-3"}}`, want: map[string]instance.ID{}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			plan := mustParsePlan(t, fmt.Sprintf(`{"output_changes": {"croft_machines": {%s}}}`, test.output))
			assert.Equal(t, test.want, plan.MachineIDs([]string{"web"}))
		})
	}
}

func TestAPlanWithoutTheMachinesOutputHasNoMachineIDs(t *testing.T) {
	plan := mustParsePlan(t, `{"output_changes": {"other": {"after": {"web": {"id": "i-2"}}}}}`)
	assert.Equal(t, map[string]instance.ID{}, plan.MachineIDs([]string{"web"}))
}

func TestOnlyAPlanThatCreatesAndDestroysIsOutlined(t *testing.T) {
	tests := []struct {
		name    string
		actions []PlannedAction
		want    string
		wantOK  bool
	}{
		{name: "an empty plan", wantOK: true},
		{
			name:    "resources are in the order of their addresses",
			actions: []PlannedAction{planned("create", "vm.b"), planned("create", "vm.c"), planned("delete", "vm.a")},
			want:    "  - vm.a will be destroyed\n  + vm.b will be created\n  + vm.c will be created\n",
			wantOK:  true,
		},
		{
			name:    "opening an ephemeral resource is left out",
			actions: []PlannedAction{planned("open", "ephemeral.key.a"), planned("create", "vm.a")},
			want:    "  + vm.a will be created\n",
			wantOK:  true,
		},
		{
			name:    "keys are masked",
			actions: []PlannedAction{planned("create", `user.a["hunter2"]`)},
			want:    "  + user.a[\"***\"] will be created\n",
			wantOK:  true,
		},
		{name: "an update", actions: []PlannedAction{planned("create", "vm.a"), planned("update", "vm.b")}},
		{name: "a replacement", actions: []PlannedAction{planned("replace", "vm.a")}},
		{name: "an invocation", actions: []PlannedAction{planned("create", "vm.a"), planned("invoke", "")}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			diff, ok := Outline(test.actions, maskHunter2)
			assert.Equal(t, test.want, diff)
			assert.Equal(t, test.wantOK, ok)
		})
	}
}

func TestOnlyTheStringKeysOfAnAddressAreMasked(t *testing.T) {
	for address, want := range map[string]string{
		`hunter2.hunter2`:                         `hunter2.hunter2`,
		`vm.hunter2[0]`:                           `vm.hunter2[0]`,
		`vm.hunter2["hunter2"]`:                   `vm.hunter2["***"]`,
		`module.a["hunter2"].hunter2["hunter2"]`:  `module.a["***"].hunter2["***"]`,
		`vm.a["an escaped \"] and then hunter2"]`: `vm.a["an escaped \"] and then ***"]`,
	} {
		assert.Equal(t, want, MaskKeys(address, maskHunter2))
	}
}
