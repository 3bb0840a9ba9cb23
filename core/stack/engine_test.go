package stack_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

const (
	tofu      = template.Tofu
	terraform = template.Terraform

	// builtIn stands in place of a registry for the provider that both engines have inside them.
	builtIn = "terraform.io/builtin/"
)

// stateWrittenBy returns a state from some version of an engine, with one resource whose provider
// is from a registry.
func stateWrittenBy(t *testing.T, version, registry string) stack.State {
	t.Helper()
	const file = `{"version": 4, "lineage": "l", "terraform_version": %q, "resources": [{"provider": %q}]}`
	return mustParseState(t, fmt.Sprintf(file, version, `provider["`+registry+`a/b"]`))
}

func TestAStateTellsItsEngineByItsProvidersOrItsVersion(t *testing.T) {
	tests := []struct {
		version, registry string
		want              template.EngineName
	}{
		{version: "1.9.0", registry: template.TerraformRegistry, want: terraform},
		{version: "1.9.0", registry: template.TofuRegistry, want: tofu},
		{version: "9.0.0", registry: template.TofuRegistry, want: tofu},
		{version: "9.0.0", registry: builtIn, want: terraform},
		{version: "1.5.7", registry: builtIn, want: terraform},
		{version: "1.9.0", registry: builtIn},
		{version: "", registry: builtIn},
	}
	for _, test := range tests {
		assert.Equal(t, test.want, stateWrittenBy(t, test.version, test.registry).Engine, "%+v", test)
	}
}

func TestAStackChangesItsEngineOnlyWhenItsTemplateNamesAnother(t *testing.T) {
	tests := []struct{ named, ofState, ofLockFile, want template.EngineName }{
		{},
		{ofLockFile: terraform, want: terraform},
		{ofState: tofu, ofLockFile: terraform, want: tofu},
		{named: terraform, ofState: tofu, want: terraform},
	}
	for _, test := range tests {
		source := template.Template{
			Engine: template.Engine{Name: test.named},
			Module: template.Module{LockEngine: test.ofLockFile},
		}
		assert.Equal(t, test.want, stack.Stack{Engine: test.ofState}.EngineFor(source).Name, "%+v", test)
	}
}

func TestAPushedStateKeepsTheEngineThatWroteIt(t *testing.T) {
	empty := mustParseState(t, string(stack.EmptyState("l")))
	terraformRegistry := stateWrittenBy(t, "1.9.0", template.TerraformRegistry)
	tofuRegistry := stateWrittenBy(t, "1.9.0", template.TofuRegistry)
	terraformVersion := stateWrittenBy(t, "9.0.0", builtIn)
	otherLineage := tofuRegistry
	otherLineage.Lineage = "other"

	tests := map[string]struct {
		current, next            stack.State
		before, ofLockFile, want template.EngineName
	}{
		"the first state":                 {current: empty, next: terraformRegistry, want: terraform},
		"one that tells nothing":          {current: tofuRegistry, next: empty, before: tofu, want: tofu},
		"an edit of the current one":      {current: terraformRegistry, next: terraformRegistry, before: tofu, want: tofu},
		"one from before a destroy":       {current: empty, next: terraformRegistry, before: tofu, want: tofu},
		"one from before a conversion":    {current: tofuRegistry, next: terraformRegistry, before: tofu, want: terraform},
		"one that Terraform went on with": {current: empty, next: terraformVersion, before: tofu, want: terraform},
		"another lineage":                 {current: empty, next: otherLineage, before: terraform, want: tofu},
		"tofu with Terraform's registry":  {current: empty, next: terraformRegistry, ofLockFile: tofu, want: tofu},
		"a version of Terraform alone":    {current: empty, next: terraformVersion, ofLockFile: tofu, want: terraform},
	}
	for name, test := range tests {
		got := stack.Stack{Engine: test.before}.EngineAfterPush(test.current, test.next, test.ofLockFile)
		assert.Equal(t, test.want, got, name)
	}
}
