package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestAReviewHasEverySettingThatChangesAndNoHiddenValue(t *testing.T) {
	before := stack.Settings{
		Template: template.Ref{Name: "t", Version: 1},
		Variables: template.Values{
			"same": []byte(`{"a": "\u0026"}`),
			"host": []byte(`"test"`),
			"gone": []byte(`1`),
			"key":  []byte(`"old"`),
		},
		Env: map[string]string{"SAME": "x", "TOKEN": "old"},
	}
	after := stack.Settings{
		Template: template.Ref{Name: "t", Version: 2},
		Variables: template.Values{
			"same": []byte(`{"a":"&"}`),
			"host": []byte(`"a&b"`),
			"key":  []byte(`"new"`),
		},
		Env:         map[string]string{"SAME": "x", "TOKEN": "new", "EMPTY": ""},
		Credentials: []string{"aws"},
		Tags:        job.Tags{"site": "lab"},
		FreshState:  true,
		Workspace:   "prod",
	}
	isSensitive := func(variable string) bool { return variable == "key" || variable == "same" }

	assert.Equal(t, []stack.SettingChange{
		{Name: "template", Before: "t@1", After: "t@2"},
		{Name: "workspace", Before: "default", After: "prod"},
		{Name: "fresh-state", After: "true"},
		{Name: "credentials", After: "aws"},
		{Name: "executor-tags", After: "site=lab"},
		{Name: "var.gone", Before: "1"},
		{Name: "var.host", Before: `"test"`, After: `"a&b"`},
		{Name: "var.key", Before: "(sensitive)", After: "(sensitive)"},
		{Name: "env.EMPTY", After: "(sensitive)"},
		{Name: "env.TOKEN", Before: "(sensitive)", After: "(sensitive)"},
	}, before.Changes(after, isSensitive))
	assert.Empty(t, after.Changes(after, isSensitive))
}

func TestNamingTheDefaultWorkspaceIsNoChange(t *testing.T) {
	assert.Empty(t, stack.Settings{}.Changes(stack.Settings{Workspace: "default"}, nil))
}
