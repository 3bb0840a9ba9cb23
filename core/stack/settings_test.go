package stack_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestAnEngineIsToldOfAnyWorkspaceButTheDefault(t *testing.T) {
	assert.Empty(t, stack.Settings{Workspace: "default"}.NamedWorkspace())
	assert.Equal(t, "prod", stack.Settings{Workspace: "prod"}.NamedWorkspace())
}

func TestARequiredVariableIsMissingUnlessSomethingGivesIt(t *testing.T) {
	module := template.Module{
		Parameters: []template.Parameter{
			{Name: "optional", Default: []byte("null")},
			{Name: "in_settings"},
			{Name: "in_files"},
			{Name: "in_env"},
			{Name: "nowhere"},
		},
		Preset: []string{"in_files"},
	}
	settings := stack.Settings{Variables: template.Values{"in_settings": []byte("1")}}
	env := map[string]string{"TF_VAR_in_env": "", "nowhere": "1"}

	assert.Equal(t, []string{"nowhere"}, settings.Missing(module, env))
}

func TestTheEnvironmentCannotTakeTheStateFromCroft(t *testing.T) {
	assert.NoError(t, stack.CheckEnv("_a.b-C9", strings.Repeat("v", 120<<10)))
	assert.NoError(t, stack.CheckEnv("TF_CLI_ARGS_plan", "-var=remote-state=1"))
	assert.NoError(t, stack.CheckEnv("OTHER_ARGS", "-state=a"))

	tests := []struct{ name, value, want string }{
		{name: "9A", want: "not a name for an environment variable"},
		{name: "A", value: "\x00", want: "not text of at most 120 KiB"},
		{name: "A", value: strings.Repeat("v", 120<<10+1), want: "not text of at most 120 KiB"},
		{name: "TF_WORKSPACE", want: "give it --workspace"},
		{name: "TF_DATA_DIR", want: "its executor decides that"},
		{name: "TF_CLI_ARGS", value: "-state=a", want: "cannot move the state"},
		{name: "TF_CLI_ARGS_init", value: `-no-color "--backend=false"`, want: "cannot move the state"},
	}
	for _, test := range tests {
		assert.ErrorContains(t, stack.CheckEnv(test.name, test.value), test.want, test.name)
	}
}
