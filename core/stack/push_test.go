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
