package stack_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

var netTemplate = template.Template{
	Ref: template.Ref{Name: "net", Version: 2},
	Module: template.Module{Parameters: []template.Parameter{
		{Name: "region", Type: "string"},
		{Name: "size", Type: "number"},
	}},
}

// storedSettings returns the settings of a stack that has the version before netTemplate.
func storedSettings() stack.Settings {
	return stack.Settings{
		Template:    template.Ref{Name: "net", Version: 1},
		Variables:   template.Values{"region": []byte(`"north"`), "size": []byte("1")},
		Env:         map[string]string{"KEPT": "a", "GONE": "a", "AGAIN": "a"},
		Credentials: []string{"dns", "old"},
		Tags:        job.Tags{"site": "lab"},
		FreshState:  true,
		Workspace:   "prod",
		Instance:    &stack.Instance{Zone: "a"},
	}
}

func TestAnEmptyEditChangesOnlyTheTemplate(t *testing.T) {
	want := storedSettings()
	want.Template = netTemplate.Ref

	merged, err := storedSettings().Merge(stack.Edit{}, netTemplate)

	require.NoError(t, err)
	assert.Equal(t, want, merged)
}

func TestAnEditUnsetsThenSetsAndTypedValuesWin(t *testing.T) {
	stored := storedSettings()
	edit := stack.Edit{
		Set: stack.Settings{
			Variables:   template.Values{"size": []byte("2")},
			Env:         map[string]string{"AGAIN": "b"},
			Credentials: []string{"dns", "aws"},
			Tags:        job.Tags{"gpu": "yes"},
			Workspace:   "test",
			Instance:    &stack.Instance{Zone: "b"},
		},
		Typed:            map[string]string{"size": "3.0"},
		UnsetVariables:   []string{"region"},
		UnsetEnv:         []string{"GONE", "AGAIN"},
		UnsetCredentials: []string{"old"},
		UnsetTags:        []string{"site"},
	}

	merged, err := stored.Merge(edit, netTemplate)

	require.NoError(t, err)
	assert.Equal(t, stack.Settings{
		Template:    netTemplate.Ref,
		Variables:   template.Values{"size": []byte("3")},
		Env:         map[string]string{"KEPT": "a", "AGAIN": "b"},
		Credentials: []string{"aws", "dns"},
		Tags:        job.Tags{"gpu": "yes"},
		FreshState:  true,
		Workspace:   "test",
		Instance:    &stack.Instance{Zone: "b"},
	}, merged)
	assert.Equal(t, storedSettings(), stored, "the stored settings are not changed")
}

func TestAnEditThatMakesNoSenseIsRefused(t *testing.T) {
	set := func(settings stack.Settings) stack.Edit { return stack.Edit{Set: settings} }
	editsByError := map[string]stack.Edit{
		`does not set the variable "sise"; did you mean "size"?`: {UnsetVariables: []string{"sise"}},
		`does not set the environment variable "OTHER"`:          {UnsetEnv: []string{"OTHER"}},
		`does not set the executor tag "other"`:                  {UnsetTags: []string{"other"}},
		`does not set the credential "other"`:                    {UnsetCredentials: []string{"other"}},
		`the template has no variable "typed"`:                   {Typed: map[string]string{"typed": "1"}},
		`"size" needs a value of type number`:                    {Typed: map[string]string{"size": "big"}},

		`the template has no variable "set"`:    set(stack.Settings{Variables: template.Values{"set": []byte("1")}}),
		`"region" needs a value of type string`: set(stack.Settings{Variables: template.Values{"region": []byte("[]")}}),
		"cannot set TF_DATA_DIR":                set(stack.Settings{Env: map[string]string{"TF_DATA_DIR": "a"}}),
		"not a name for a workspace":            set(stack.Settings{Workspace: strings.Repeat("w", 91)}),
		"is not a tag":                          set(stack.Settings{Tags: job.Tags{"a": ""}}),
		"have at most 1024 KiB":                 {Typed: map[string]string{"region": strings.Repeat("r", 1<<20)}},
	}
	for want, edit := range editsByError {
		_, err := storedSettings().Merge(edit, netTemplate)
		assert.ErrorContains(t, err, want)
	}
}

func TestVariablesThatANewTemplateLacksMustBeUnset(t *testing.T) {
	bare := template.Template{Ref: template.Ref{Name: "bare", Version: 1}}

	_, err := storedSettings().Merge(stack.Edit{}, bare)
	assert.EqualError(t, err, "template bare@1 has no variable region, size; add: --unset-var region --unset-var size")

	_, err = storedSettings().Merge(stack.Edit{UnsetVariables: []string{"region", "size"}}, bare)
	assert.NoError(t, err)
}

func TestAnEditChoosesCodeUnlessItOnlyGivesValues(t *testing.T) {
	for name, c := range map[string]struct {
		edit        stack.Edit
		choosesCode bool
	}{
		"nothing":        {},
		"a variable":     {edit: stack.Edit{Typed: map[string]string{"size": "2"}, UnsetVariables: []string{"name"}}},
		"a template":     {edit: stack.Edit{Set: stack.Settings{Template: template.Ref{Name: "net"}}}, choosesCode: true},
		"a source":       {edit: stack.Edit{Source: &template.Upload{}}, choosesCode: true},
		"an input":       {edit: stack.Edit{Set: stack.Settings{VarsFrom: inventory.OutputRefs{"url": "db.url"}}}, choosesCode: true},
		"an environment": {edit: stack.Edit{Set: stack.Settings{Env: map[string]string{"PATH": "."}}}, choosesCode: true},
		"a credential":   {edit: stack.Edit{Set: stack.Settings{Credentials: []string{"aws"}}}, choosesCode: true},
		"a tag less":     {edit: stack.Edit{UnsetTags: []string{"site"}}, choosesCode: true},
	} {
		assert.Equal(t, c.choosesCode, c.edit.ChoosesCode(), name)
	}
}
