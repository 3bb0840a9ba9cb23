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
