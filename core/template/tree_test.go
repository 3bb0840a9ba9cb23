package template_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/croftworks/croft/core/template"
)

func inspectTree(sources map[string]string) (template.Module, error) {
	files := fstest.MapFS{"modules/linked": {Mode: fs.ModeSymlink, Data: []byte("../deep/down/there")}}
	for name, source := range sources {
		files[name] = &fstest.MapFile{Data: []byte(source)}
	}
	return template.Inspect(files, "envs/prod", "")
}

func calls(source string) string { return fmt.Sprintf("module \"m\" { source = %q }\n", source) }

func TestALocalModuleThatTheTemplateLacksFailsItsImport(t *testing.T) {
	const root = "envs/prod/main.tf"
	for name, c := range map[string]struct {
		files   map[string]string
		refusal string
	}{
		"inside":  {files: map[string]string{root: calls("../../modules/net"), "modules/net/main.tf": calls("../../envs/prod")}},
		"remote":  {files: map[string]string{root: calls("example.com/a/b/c")}},
		"outside": {files: map[string]string{root: calls("../../../modules/net")}, refusal: "name the root module with --workdir"},
		"absent":  {files: map[string]string{root: calls("./net")}, refusal: "envs/prod/main.tf:1: the module \"./net\" is not in"},
		"outside, from a module": {
			files:   map[string]string{root: calls("../../modules/net"), "modules/net/main.tf": calls("../../../x")},
			refusal: "modules/net/main.tf:1: ",
		},
		"overridden": {files: map[string]string{root: calls("../../../x"), "envs/prod/override.tf": calls("example.com/a/b/c")}},
		"through a link": {files: map[string]string{
			root: calls("../../modules/linked"), "deep/down/there/main.tf": calls("../../../envs"),
		}},
	} {
		_, err := inspectTree(c.files)
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWhatLocalModulesRequireAndReadCountsForTheTemplate(t *testing.T) {
	module, err := inspectTree(map[string]string{
		"envs/prod/main.tf":             calls("./net") + `terraform { required_version = "= 1.0.0" }`,
		"envs/prod/override.tf":         `terraform { required_version = ">= 1.6" }`,
		"envs/prod/net/main.tf":         `terraform { required_version = "< 2" }` + "\n" + `locals { name = "db-${terraform.workspace}" }`,
		"envs/prod/.terraform.lock.hcl": `provider "registry.terraform.io/hashicorp/aws" {}`,
	})
	if err != nil || module.RequiredVersion != "< 2, >= 1.6" || !module.UsesWorkspace || module.LockEngine != template.Terraform {
		t.Errorf("%+v, %v", module, err)
	}
	module, err = inspectTree(map[string]string{
		"envs/prod/main.tf":             "# terraform.workspace\n" + `locals { note = "terraform.workspace" }`,
		"envs/prod/.terraform.lock.hcl": "# Maintained by \"tofu init\".\n" + `provider "registry.terraform.io/hashicorp/aws" {}`,
	})
	if err != nil || module.RequiredVersion != "" || module.UsesWorkspace || module.LockEngine != template.Tofu {
		t.Errorf("%+v, %v", module, err)
	}
}

func TestOnlyTheDanglingLinkThatTheEnginesPassOverIsAccepted(t *testing.T) {
	for name, accepted := range map[string]bool{"terraform.tfvars": true, "terraform.tfvars.json": true, "a.auto.tfvars": false} {
		files := fstest.MapFS{"main.tf": {}, name: {Mode: fs.ModeSymlink, Data: []byte("gone")}}
		if _, err := template.Inspect(files, ".", ""); (err == nil) != accepted {
			t.Errorf("%s: %v", name, err)
		}
	}
}
