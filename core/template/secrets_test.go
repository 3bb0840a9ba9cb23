package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/template"
)

func TestEphemeralVariablesAndValuesFromTheEnvironmentAreSecrets(t *testing.T) {
	module := mustInspect(t, sources{"main.tf": `
variable "open" {}
variable "once" { ephemeral = true }
variable "keys" {
  type      = list(string)
  sensitive = true
}`})

	values := template.Values{"open": []byte(`"shown"`), "once": []byte(`"fleeting"`)}
	assert.Equal(t, []string{"fleeting"}, module.Secrets(values))

	env := map[string]string{"TF_VAR_open": "shown", "TF_VAR_keys": `["a", "b"]`, "once": "other"}
	assert.Equal(t, []string{`["a", "b"]`, "a", "b"}, module.SecretsInEnvironment(env))
	assert.Equal(t, []string{"[broken"}, module.SecretsInEnvironment(map[string]string{"TF_VAR_keys": "[broken"}))
}

func TestANumberIsASecretOnlyAsAWholeValue(t *testing.T) {
	module := template.Module{Parameters: []template.Parameter{{Name: "v", Sensitive: true}}}

	assert.Equal(t, []string{"12345678901234567890"}, module.Secrets(template.Values{"v": []byte("12345678901234567890")}))
	assert.Equal(t, []string{"db"}, module.Secrets(template.Values{"v": []byte(`{"port": 5432, "hosts": ["db"]}`)}))
}

func TestTheModulesOwnValuesAreSecretsUnlessTheStackGivesAnother(t *testing.T) {
	tests := map[string]struct {
		files sources
		given template.Values
		want  []string
	}{
		"only the default": {
			files: sources{},
			want:  []string{"default"},
		},
		"terraform.tfvars": {
			files: sources{"terraform.tfvars": "key = \"first\"\nopen = \"shown\""},
			want:  []string{"first", "default"},
		},
		"JSON": {
			files: sources{"a.auto.tfvars.json": `{"key": {"inner": "first"}}`},
			want:  []string{"first", "default"},
		},
		"an automatic file wins": {
			files: sources{"a.auto.tfvars": `key = "first"`, "terraform.tfvars": `key = "other"`},
			want:  []string{"first", "default"},
		},
		"the later name wins": {
			files: sources{"a.auto.tfvars": `key = "first"`, "b.auto.tfvars": `key = "second"`},
			want:  []string{"second", "default"},
		},
		"the stack wins": {
			files: sources{"a.auto.tfvars": `key = "first"`},
			given: template.Values{"key": []byte(`"own"`)},
			want:  []string{"own"},
		},
	}
	for name, test := range tests {
		test.files["main.tf"] = "variable \"open\" {}\nvariable \"key\" {\nsensitive = true\ndefault = \"default\"\n}"
		assert.Equal(t, test.want, mustInspect(t, test.files).Secrets(test.given), name)
	}
}

func TestANewInspectionOnlyAddsSecrets(t *testing.T) {
	stored := template.Module{
		Backend:    "s3",
		Parameters: []template.Parameter{{Name: "ephemeral"}, {Name: "key", Sensitive: true}, {Name: "open"}},
	}
	reinspected := template.Module{
		Parameters:    []template.Parameter{{Name: "ephemeral", Sensitive: true}, {Name: "key"}, {Name: "open"}},
		SecretPresets: template.Values{"key": []byte(`"a"`)},
	}

	updated := stored.WithSecretsOf(reinspected)

	assert.Equal(t, template.Module{
		Backend: "s3",
		Parameters: []template.Parameter{
			{Name: "ephemeral", Sensitive: true},
			{Name: "key", Sensitive: true},
			{Name: "open"},
		},
		SecretPresets: reinspected.SecretPresets,
		SecretsKnown:  true,
	}, updated)
	assert.False(t, stored.Parameters[0].Sensitive, "the stored module is not changed")

	assert.True(t, stored.MayMissSecrets())
	assert.False(t, updated.MayMissSecrets())
	assert.False(t, template.Module{}.MayMissSecrets())
}
