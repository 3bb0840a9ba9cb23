package terraform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The limits of a diff, as the manual gives them.
const (
	diffLimit  = 1 << 20
	valueLimit = 64 << 10
)

// diffOfResource returns the diff of a plan whose only resource, vm.a, has the given JSON fields.
func diffOfResource(t *testing.T, fields string) string {
	t.Helper()
	plan := mustParsePlan(t, fmt.Sprintf(`{"resource_changes": [{"address": "vm.a", %s}]}`, fields))
	return plan.Diff(false, maskHunter2)
}

// attributeLines returns the lines, without their indent, that show an update of a resource.
func attributeLines(t *testing.T, changeFields string) []string {
	t.Helper()
	diff := diffOfResource(t, fmt.Sprintf(`"change": {"actions": ["update"], %s}`, changeFields))
	attributes, found := strings.CutPrefix(diff, "  ~ vm.a will be changed\n")
	require.True(t, found, diff)

	var lines []string
	for line := range strings.Lines(attributes) {
		unindented, found := strings.CutPrefix(line, "      ")
		require.True(t, found, line)
		lines = append(lines, strings.TrimSuffix(unindented, "\n"))
	}
	return lines
}

func TestEachActionIsWordedAsTheEngineMeansIt(t *testing.T) {
	const forgotten = "replaced, and the old object is forgotten and not destroyed\n"
	for actions, want := range map[string]string{
		`"create"`:           "  + vm.a will be created\n",
		`"delete"`:           "  - vm.a will be destroyed\n",
		`"update"`:           "  ~ vm.a will be changed\n",
		`"delete", "create"`: "-/+ vm.a will be replaced\n",
		`"create", "delete"`: "+/- vm.a will be replaced\n",
		`"read"`:             " <= vm.a will be read\n",
		`"forget"`:           "  . vm.a will no longer be managed, and is not destroyed\n",
		`"forget", "create"`: "./+ vm.a will be " + forgotten,
		`"create", "forget"`: "+/. vm.a will be " + forgotten,
		`"teleport"`:         "  ? vm.a has the unknown action [\"teleport\"]; see the plan's JSON\n",
		`"open"`:             "",
		`"no-op"`:            "",
	} {
		assert.Equal(t, want, diffOfResource(t, fmt.Sprintf(`"change": {"actions": [%s]}`, actions)), actions)
	}
}

func TestAMoveOrAnImportIsNamedBesideTheAction(t *testing.T) {
	const forgotten = "replaced, and the old object is forgotten and not destroyed\n"
	tests := []struct {
		previous  string
		importing bool
		actions   string
		want      string
	}{
		{previous: "vm.old", actions: `"no-op"`, want: "  = vm.a will be moved from vm.old\n"},
		{previous: "vm.old", actions: `"update"`, want: "  ~ vm.a will be moved from vm.old and changed\n"},
		{previous: "vm.old", actions: `"delete", "create"`, want: "-/+ vm.a will be moved from vm.old and replaced\n"},
		{previous: "vm.old", actions: `"delete"`, want: "  - vm.a will be destroyed\n"},
		{previous: `vm.a["hunter2"]`, actions: `"no-op"`, want: "  = vm.a will be moved from vm.a[\"***\"]\n"},
		{previous: "vm.a", actions: `"no-op"`, want: ""},
		{importing: true, actions: `"no-op"`, want: "  = vm.a will be imported\n"},
		{importing: true, actions: `"create", "delete"`, want: "+/- vm.a will be imported and replaced\n"},
		{importing: true, actions: `"forget", "create"`, want: "./+ vm.a will be imported and " + forgotten},
		{importing: true, actions: `"create", "forget"`, want: "+/. vm.a will be imported and " + forgotten},
		{importing: true, previous: "vm.old", actions: `"update"`, want: "  ~ vm.a will be imported and changed\n"},
	}
	for _, test := range tests {
		importing := "null"
		if test.importing {
			importing = `{"id": "i-1"}`
		}
		fields := fmt.Sprintf(`"previous_address": %q, "change": {"actions": [%s], "importing": %s}`,
			test.previous, test.actions, importing)
		assert.Equal(t, test.want, diffOfResource(t, fields), fields)
	}
}

func TestAResourceWithoutAChangeIsLeftOut(t *testing.T) {
	assert.Empty(t, diffOfResource(t, `"previous_address": "vm.old"`))
}

func TestADeposedObjectIsToldFromItsResource(t *testing.T) {
	diff := diffOfResource(t, `"deposed": "00ff", "change": {"actions": ["delete"]}`)
	assert.Equal(t, "  - vm.a (deposed object 00ff) will be destroyed\n", diff)
}

func TestAForgottenResourceLosesNoValues(t *testing.T) {
	diff := diffOfResource(t, `"change": {"actions": ["forget"], "before": {"id": "i-1"}}`)
	assert.Equal(t, "  . vm.a will no longer be managed, and is not destroyed\n", diff)
}

func TestEachChangedValueHasALine(t *testing.T) {
	tests := []struct {
		name   string
		change string
		want   []string
	}{
		{name: "added", change: `"after": {"n": 1}`, want: []string{`+ n = 1`}},
		{name: "removed", change: `"before": {"on": true}, "after": {"on": null}`, want: []string{`- on = true`}},
		{name: "changed", change: `"before": {"s": "a"}, "after": {"s": "b"}`, want: []string{`~ s = "a" -> "b"`}},
		{name: "unchanged", change: `"before": {"s": "a", "l": [], "m": {}}, "after": {"s": "a", "l": [], "m": {}}`},
		{name: "false is a value", change: `"after": {"on": false}`, want: []string{`+ on = false`}},
		{
			name:   "a number keeps all its digits",
			change: `"after": {"n": 12345678901234567890}`,
			want:   []string{`+ n = 12345678901234567890`},
		},
		{name: "a string stays on one line", change: `"after": {"s": "<a>\n"}`, want: []string{`+ s = "<a>\n"`}},
		{name: "empty collections", change: `"after": {"l": [], "m": {}}`, want: []string{`+ l = []`, `+ m = {}`}},
		{
			name:   "attributes and keys are sorted",
			change: `"before": {"z": 1, "m": {"y": 1}}, "after": {"a": 1, "m": {"x": 1}}`,
			want:   []string{`+ a = 1`, `+ m.x = 1`, `- m.y = 1`, `- z = 1`},
		},
		{
			name:   "a list grows",
			change: `"before": {"l": [1]}, "after": {"l": [1, 2]}`,
			want:   []string{`+ l[1] = 2`},
		},
		{
			name:   "a list shrinks",
			change: `"before": {"l": [1, 2, 3]}, "after": {"l": [4]}`,
			want:   []string{`~ l[0] = 1 -> 4`, `- l[1] = 2`, `- l[2] = 3`},
		},
		{
			name:   "nested",
			change: `"before": {"disks": [{"size": 1}]}, "after": {"disks": [{"size": 2}]}`,
			want:   []string{`~ disks[0].size = 1 -> 2`},
		},
		{name: "new and unknown", change: `"after_unknown": {"id": true}`, want: []string{`+ id = (known after apply)`}},
		{name: "marked as known", change: `"after_unknown": {"id": false}`},
		{
			name:   "becomes unknown",
			change: `"before": {"id": "i-1"}, "after_unknown": {"id": true}`,
			want:   []string{`~ id = "i-1" -> (known after apply)`},
		},
		{
			name:   "an unknown element",
			change: `"after": {"l": [1, null]}, "after_unknown": {"l": [false, true]}`,
			want:   []string{`+ l[0] = 1`, `+ l[1] = (known after apply)`},
		},
		{
			name:   "the parts of an unknown value are unknown",
			change: `"before": {"m": {"k": 1}}, "after_unknown": {"m": true}`,
			want:   []string{`~ m.k = 1 -> (known after apply)`},
		},
		{
			name:   "the job's secrets are masked in values and keys",
			change: `"before": {"s": "hunter2"}, "after": {"s": "a hunter2", "m": {"hunter2": 1}}`,
			want:   []string{`+ m.*** = 1`, `~ s = "***" -> "a ***"`},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.want, attributeLines(t, test.change))
		})
	}
}

func TestAValueThatChangesItsShapeIsShownOnBothSides(t *testing.T) {
	for change, want := range map[string][]string{
		`"before": {"v": ["a"]}, "after": {"v": "b"}`:        {`- v[0] = "a"`, `+ v = "b"`},
		`"before": {"v": "a"}, "after": {"v": {"k": "b"}}`:   {`- v = "a"`, `+ v.k = "b"`},
		`"before": {"v": ["a"]}, "after": {"v": {"0": "a"}}`: {`- v[0] = "a"`, `+ v.0 = "a"`},
		`"before": {"v": "a"}, "after": {"v": []}`:           {`~ v = "a" -> []`},
		`"before": {"v": ["a"]}, "after": {"v": {"-1": "b", "k": "c"}}, "before_sensitive": {"v": [true]}`: {
			`- v[0] = (sensitive)`, `+ v.-1 = "b"`, `+ v.k = "c"`,
		},
		`"before": {"v": "a"}, "after": {"v": {}}, "after_unknown": {"v": {"k": true}}`: {
			`- v = "a"`, `+ v.k = (known after apply)`,
		},
	} {
		assert.Equal(t, want, attributeLines(t, change), change)
	}
}

func TestAValueThatIsSensitiveOnEitherSideIsHiddenOnBoth(t *testing.T) {
	const values = `"before": {"m": {"k": "old"}}, "after": {"m": {"k": "new"}}, `
	for marks, want := range map[string]string{
		`"before_sensitive": {"m": true}`:          `~ m = (sensitive) -> (sensitive)`,
		`"after_sensitive": {"m": true}`:           `~ m = (sensitive) -> (sensitive)`,
		`"before_sensitive": true`:                 `~ m = (sensitive) -> (sensitive)`,
		`"after_sensitive": true`:                  `~ m = (sensitive) -> (sensitive)`,
		`"after_sensitive": {"m": {"k": true}}`:    `~ m.k = (sensitive) -> (sensitive)`,
		`"after_sensitive": {"m": {"else": true}}`: `~ m.k = "old" -> "new"`,
		`"after_sensitive": false`:                 `~ m.k = "old" -> "new"`,
	} {
		assert.Equal(t, []string{want}, attributeLines(t, values+marks), marks)
	}
}

func TestASecretThatIsANumberIsMasked(t *testing.T) {
	plan := mustParsePlan(t, `{"output_changes": {"pin": {"actions": ["create"], "after": 123456}}}`)
	maskPIN := strings.NewReplacer("123456", "***").Replace
	assert.Equal(t, "  + output.pin = ***\n", plan.Diff(false, maskPIN))
}

func TestAllOfAnAttributeThatForcesAReplacementIsMarked(t *testing.T) {
	lines := attributeLines(t, `"replace_paths": [[], ["disks", 0], ["new"], ["old"], ["tags", "a"]],
		"before": {"disks": [1], "name": "a", "old": 1, "tags": {"a": 1}},
		"after": {"disks": [2], "name": "b", "new": 1, "tags": {"a": 2}}`)
	assert.Equal(t, []string{
		`~ disks[0] = 1 -> 2  # forces replacement`,
		`~ name = "a" -> "b"`,
		`+ new = 1  # forces replacement`,
		`- old = 1  # forces replacement`,
		`~ tags.a = 1 -> 2  # forces replacement`,
	}, lines)
}

func TestADiffHasDriftResourcesInvocationsAndOutputsInThatOrder(t *testing.T) {
	plan := mustParsePlan(t, `{
		"output_changes": {
			"same": {"actions": ["no-op"], "before": 1, "after_unknown": true},
			"url": {"actions": ["update"], "before": "a", "after": "b"},
			"key": {"actions": ["create"], "after": "k", "after_sensitive": true}},
		"action_invocations": [
			{"address": "action.mail[\"hunter2\"]"},
			{"address": "action.reboot.web",
				"config_values": {"size": 1, "key": "k"},
				"config_sensitive": {"key": true}, "config_unknown": {"id": true},
				"lifecycle_action_trigger": {
					"triggering_resource_address": "vm.b", "action_trigger_event": "AfterCreate"}}],
		"resource_changes": [
			{"address": "vm.same", "change": {"actions": ["no-op"]}},
			{"address": "vm.b", "change": {"actions": ["create"], "after": {"size": 1}, "replace_paths": [["size"]]}}],
		"resource_drift": [
			{"address": "vm.a", "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": 2}}}]}`)
	const drift = `  ~ vm.a has changed outside the stack
      ~ size = 1 -> 2
`
	const changes = `  + vm.b will be created
      + size = 1  # forces replacement
  ! action.mail["***"] will be invoked
  ! action.reboot.web will be invoked, on AfterCreate of vm.b
      + id = (known after apply)
      + key = (sensitive)
      + size = 1
  + output.key = (sensitive)
  ~ output.url = "a" -> "b"
`
	assert.Equal(t, changes, plan.Diff(false, maskHunter2))
	assert.Equal(t, drift+changes, plan.Diff(true, maskHunter2))
}

func TestAValueIsCutAt64KiB(t *testing.T) {
	// A string is shown between quotes, which count.
	filling := strings.Repeat("x", valueLimit-2)
	tests := []struct{ name, value, want string }{
		{name: "at the limit", value: `"` + filling + `"`, want: `"` + filling + `"`},
		{name: "one byte over", value: `"` + filling + `y"`, want: `"` + filling + `y… (1 more bytes are cut)`},
		{name: "inside a character", value: `"` + filling + `é"`, want: `"` + filling + `… (2 more bytes are cut)`},
		{
			name:  "a number",
			value: strings.Repeat("1", valueLimit+5),
			want:  strings.Repeat("1", valueLimit) + "… (5 more bytes are cut)",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, []string{"+ v = " + test.want}, attributeLines(t, `"after": {"v": `+test.value+`}`))
		})
	}
}

func TestALargeValueLeavesRoomForTheResourcesAfterIt(t *testing.T) {
	large := strings.Repeat("x", 2*diffLimit)
	plan := mustParsePlan(t, `{"resource_changes": [
		{"address": "vm.a", "change": {"actions": ["create"], "after": {"data": "`+large+`"}}},
		{"address": "vm.b", "change": {"actions": ["delete"]}}]}`)
	assert.True(t, strings.HasSuffix(plan.Diff(false, unmasked), "more bytes are cut)\n  - vm.b will be destroyed\n"))
}

func TestLinesAreCutOnceADiffIsOver1MiB(t *testing.T) {
	tests := []struct {
		name          string
		firstLineSize int
		wantRest      string
	}{
		{name: "at the limit", firstLineSize: diffLimit, wantRest: "  + b will be created\n(1 more lines are cut)\n"},
		{name: "one byte over", firstLineSize: diffLimit + 1, wantRest: "(2 more lines are cut)\n"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			address := strings.Repeat("a", test.firstLineSize-len("  +  will be created\n"))
			actions := []PlannedAction{planned("create", address), planned("create", "b"), planned("create", "c")}

			diff, _ := Outline(actions, unmasked)

			require.Greater(t, len(diff), test.firstLineSize)
			assert.Equal(t, test.wantRest, diff[test.firstLineSize:])
		})
	}
}
