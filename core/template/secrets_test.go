package template_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/croftworks/croft/core/template"
)

func TestEphemeralVariablesAndThoseFromTheEnvironmentAreSecrets(t *testing.T) {
	files := fstest.MapFS{"main.tf": {Data: []byte(`
variable "open" {}
variable "once" { ephemeral = true }
variable "keys" {
  type      = list(string)
  sensitive = true
}`)}}
	module, err := template.Inspect(files, ".", "tofu")
	if err != nil {
		t.Fatal(err)
	}
	values := template.Values{"open": []byte(`"shown"`), "once": []byte(`"fleeting"`)}
	if got := module.Secrets(values); !slices.Equal(got, []string{"fleeting"}) {
		t.Errorf("the secrets of the variables are %q", got)
	}
	env := map[string]string{"TF_VAR_open": "shown", "TF_VAR_keys": `["a", "b"]`, "keys": "other"}
	if got := module.SecretsInEnvironment(env); !slices.Equal(got, []string{`["a", "b"]`, "a", "b"}) {
		t.Errorf("the secrets of the environment are %q", got)
	}
}

func TestTheValueThatTheModulesOwnFilesGiveASensitiveVariableIsASecret(t *testing.T) {
	const variables = `variable "open" {}
variable "key" { sensitive = true }`
	for _, test := range []struct {
		name  string
		files []string
		given template.Values
		want  string
	}{
		{name: "terraform.tfvars", files: []string{"terraform.tfvars", "key = \"first\"\nopen = \"shown\""}, want: "first"},
		{name: "JSON", files: []string{"a.auto.tfvars.json", `{"key": {"inner": "first"}}`}, want: "first"},
		{name: "an automatic file wins", files: []string{"a.auto.tfvars", `key = "first"`, "terraform.tfvars", `key = "other"`}, want: "first"},
		{name: "the later name wins", files: []string{"a.auto.tfvars", `key = "first"`, "b.auto.tfvars", `key = "second"`}, want: "second"},
		{name: "the stack wins", files: []string{"a.auto.tfvars", `key = "first"`}, given: template.Values{"key": []byte(`"own"`)}, want: "own"},
	} {
		module, err := inspect(template.Tofu, append(test.files, "main.tf", variables)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := module.Secrets(test.given); !slices.Equal(got, []string{test.want}) {
			t.Errorf("%s: the secrets are %q", test.name, got)
		}
	}
}
