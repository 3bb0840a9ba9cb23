package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestADeclaredStackUnsetsWhatItLacksAndMentionsOnlyTheEnvironmentThatChanges(t *testing.T) {
	current := stack.Settings{
		Variables:   template.Values{"size": []byte("1"), "name": []byte(`"old"`)},
		Env:         map[string]string{"SAME": "1", "CHANGED": "1", "GONE": "1"},
		Credentials: []string{"aws", "dns"},
		Tags:        job.Tags{"site": "lab"},
	}
	declared := stack.Declared{Settings: stack.Settings{
		Variables:   template.Values{"size": []byte("2")},
		Env:         map[string]string{"SAME": "1", "CHANGED": "2"},
		Credentials: []string{"aws"},
	}}

	edit := declared.EditFrom(current, template.Template{})
	assert.Equal(t, map[string]string{"CHANGED": "2"}, edit.Set.Env)
	assert.Equal(t, []string{"name"}, edit.UnsetVariables)
	assert.Equal(t, []string{"GONE"}, edit.UnsetEnv)
	assert.Equal(t, []string{"dns"}, edit.UnsetCredentials)
	assert.Equal(t, []string{"site"}, edit.UnsetTags)
}

func TestAStackTakesASharedVariableOnlyIfItsModuleDeclaresItAndItHasNoOther(t *testing.T) {
	var next template.Template
	next.Parameters = []template.Parameter{{Name: "region"}, {Name: "size"}, {Name: "vpc"}}
	declared := stack.Declared{
		Settings: stack.Settings{Variables: template.Values{"size": []byte("2")}, VarsFrom: inventory.OutputRefs{"vpc": "net.vpc_id"}},
		Shared:   template.Values{"region": []byte("1"), "size": []byte("1"), "vpc": []byte("1"), "undeclared": []byte("1")},
	}

	want := template.Values{"region": []byte("1"), "size": []byte("2")}
	assert.Equal(t, want, declared.EditFrom(stack.Settings{}, next).Set.Variables)
}
