package stack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func parse(t *testing.T, file string) stack.State {
	t.Helper()
	state, err := stack.ParseState([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestAStateReplacesOnlyAnOlderOneOfItsLineage(t *testing.T) {
	const resources = `"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{}]}]`
	current := parse(t, `{"version": 4, "lineage": "l", "serial": 5, `+resources+`}`)
	for next, refusal := range map[string]string{
		`{"version": 4, "lineage": "l", "serial": 6}`:              "",
		`{"serial":5,"lineage":"l","version":4,` + resources + `}`: "",
		`{"version": 4, "lineage": "l", "serial": 5}`:              "is no higher",
		`{"version": 4, "lineage": "l", "serial": 4}`:              "older than the current state",
		`{"version": 4, "lineage": "other", "serial": 9}`:          "another lineage",
	} {
		err := current.CheckSuccessor(parse(t, next))
		if (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s: %v", next, err)
		}
	}
	empty := parse(t, `{"version": 4, "lineage": "other", "serial": 9}`)
	if err := empty.CheckSuccessor(current); err != nil {
		t.Error(err)
	}
}

func TestAStateTellsItsEngineByItsProvidersOrItsVersion(t *testing.T) {
	for _, c := range []struct {
		version, provider string
		want              template.EngineName
	}{
		{version: "1.9.0", provider: "registry.terraform.io/hashicorp/aws", want: template.Terraform},
		{version: "1.9.0", provider: "registry.opentofu.org/hashicorp/aws", want: template.Tofu},
		{version: "9.0.0", provider: "registry.opentofu.org/hashicorp/aws", want: template.Tofu},
		{version: "1.15.5", provider: "terraform.io/builtin/terraform", want: template.Terraform},
		{version: "1.5.7", provider: "terraform.io/builtin/terraform", want: template.Terraform},
		{version: "1.9.0", provider: "terraform.io/builtin/terraform"},
	} {
		file := fmt.Sprintf(`{"version": 4, "lineage": "l", "terraform_version": %q, "resources": [{"provider": %q}]}`,
			c.version, `provider["`+c.provider+`"]`)
		if got := parse(t, file).Engine; got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
	if got := parse(t, string(stack.EmptyState("l"))).Engine; got != "" {
		t.Errorf("the empty state is of %s", got)
	}
}

func TestAStackChangesItsEngineOnlyWhenItsTemplateNamesAnother(t *testing.T) {
	for _, c := range []struct{ named, ofState, ofLockFile, want template.EngineName }{
		{},
		{ofLockFile: template.Terraform, want: template.Terraform},
		{ofState: template.Tofu, ofLockFile: template.Terraform, want: template.Tofu},
		{named: template.Terraform, ofState: template.Tofu, want: template.Terraform},
	} {
		source := template.Template{Engine: template.Engine{Name: c.named}, Module: template.Module{LockEngine: c.ofLockFile}}
		if got := (stack.Stack{Engine: c.ofState}).EngineFor(source); got.Name != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAPushedStateKeepsTheEngineThatWroteIt(t *testing.T) {
	written := func(lineage, version, registry string) stack.State {
		return parse(t, fmt.Sprintf(`{"version": 4, "lineage": %q, "terraform_version": %q, "resources": [{"provider": %q}]}`,
			lineage, version, registry))
	}
	empty := parse(t, string(stack.EmptyState("l")))
	ofTerraformRegistry := written("l", "1.9.0", template.TerraformRegistry)
	ofTofuRegistry := written("l", "1.9.0", template.TofuRegistry)
	const tofu, terraform = template.Tofu, template.Terraform
	for name, c := range map[string]struct {
		current, next            stack.State
		before, ofLockFile, want template.EngineName
	}{
		"the first state":                 {current: empty, next: ofTerraformRegistry, want: terraform},
		"one that tells nothing":          {current: ofTofuRegistry, next: empty, before: tofu, want: tofu},
		"an edit of the current one":      {current: ofTerraformRegistry, next: ofTerraformRegistry, before: tofu, want: tofu},
		"one from before a destroy":       {current: empty, next: ofTerraformRegistry, before: tofu, want: tofu},
		"one from before a conversion":    {current: ofTofuRegistry, next: ofTerraformRegistry, before: tofu, want: terraform},
		"one that Terraform went on with": {current: empty, next: written("l", "1.15.5", ""), before: tofu, want: terraform},
		"another lineage":                 {current: empty, next: written("m", "1.9.0", template.TofuRegistry), before: terraform, want: tofu},
		"tofu with Terraform's sources":   {current: empty, next: ofTerraformRegistry, ofLockFile: tofu, want: tofu},
		"a version of Terraform alone":    {current: empty, next: written("l", "1.15.5", ""), ofLockFile: tofu, want: terraform},
	} {
		if got := (stack.Stack{Engine: c.before}).EngineAfterPush(c.current, c.next, c.ofLockFile); got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}
