package terraform

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func TestTerraform1100And1101GetTheEnvironmentsVariablesInTheFileToo(t *testing.T) {
	const given = `{"given":["by the stack"]}`
	const withEnvironment = `{"given":["by the stack"],"only":["a"]}`
	w := &Workspace{Dir: t.TempDir(), Order: &job.Order{
		Source:    template.Source{Workdir: "."},
		Variables: []byte(given),
		Env:       map[string]string{"TF_VAR_only": `["a"]`, "TF_VAR_given": `["b"]`, "TF_VAR_preset": `["c"]`, "TF_VAR_undeclared": "d"},
	}}
	require.NoError(t, os.MkdirAll(w.root(), 0o700))
	require.NoError(t, os.WriteFile(w.root("terraform.tfvars"), []byte("preset = []"), 0o600))
	require.NoError(t, os.WriteFile(w.root("main.tf"), []byte(`variable "only" { type = list(string) }
variable "given" { type = list(string) }
variable "preset" { type = list(string) }`), 0o600))

	for version, want := range map[string]string{"1.9.8": given, "1.10.0": withEnvironment, "1.10.1": withEnvironment, "1.10.2": given} {
		got, err := w.variables(Program{Engine: template.Engine{Name: template.Terraform, Version: version}})
		if string(got) != want || err != nil {
			t.Errorf("%s: %s, %v", version, got, err)
		}
	}
}
