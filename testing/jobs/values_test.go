package jobs_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAModuleSeesExactlyTheValuesThatWereGiven(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		const awkward = "a \"quoted\" 'value' \\ with\n\tlines, ${x}, %{if}, $(touch pwned), <&> and 日本語 "
		const awkwardJSON = `"a \"quoted\" 'value' \\ with\n\tlines, ${x}, %{if}, $(touch pwned), <&> and 日本語 "`

		f := newFixture(t, engine)
		f.write("a/own.auto.tfvars", "text = \"the module's own\"\npreset = 1\n")
		f.write("values.tfvars", "big = 12345678901234567890123\nhcl = { k = [<<END\n$${x}\nEND\n] }\n")
		f.write("values.json", `{"file": `+awkwardJSON+`, "another_stacks": 1}`)
		f.addStack("a", `variable "text" { type = string }
variable "file" {}
variable "preset" {}
variable "env" {}
variable "big" { type = number }
variable "on" { type = bool }
variable "hcl" { type = map(list(string)) }
variable "nested" { type = map(object({ v = string, n = optional(number, 7) })) }
output "text" { value = var.text }
output "all" { value = [var.file, var.env, var.big, var.on, var.hcl, var.nested] }`,
			"--var", "text="+awkward,
			"--var", "on=true",
			"--var", `nested={"k.1": {"v": `+awkwardJSON+`}}`,
			"--var-file", "values.tfvars",
			"--var-file", "values.json",
			"--env", "TF_VAR_env="+awkward)
		f.croft("stack", "apply", "a", "--yes")

		require.Equal(t, awkward+"\n", f.croft("stack", "output", "a", "text"))
		wantAll := fmt.Sprintf(`[%s,%[1]s,12345678901234567890123,true,{"k":["${x}\n"]},{"k.1":{"n":7,"v":%[1]s}}]`+"\n", awkwardJSON)
		require.Equal(t, wantAll, f.croft("stack", "output", "a", "all"))
	})
}

func TestVariablesHaveTheValuesThatThePlainEngineGivesThem(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		const listVar = `list=["$${a}", "%%{b}", "${1 + 1}"]`
		f := newSandboxedFixture(t, engine)
		f.write("common.tfvars", "heredoc = <<END\r\none\r\ntwo\r\nEND\r\nanother_stacks = 1\r\n")
		f.write("a/main.tf", `variable "list" { type = list(string) }
variable "heredoc" {}
output "all" { value = jsonencode([var.list, var.heredoc]) }`)
		require.NoError(t, os.Symlink("../../gone.tfvars", f.path("a/terraform.tfvars")))

		f.croftExits(0, "Warning: terraform.tfvars is a link to a file that does not exist",
			"template", "push", "a", "a", "--engine", engine)
		f.croftExits(0, `Warning: template a has no variable "another_stacks"`,
			"stack", "add", "a", "--template=a", "--var", listVar, "--var-file=common.tfvars")
		f.croft("stack", "apply", "a", "--yes")
		f.runEngine("a", "apply", "-auto-approve", "-var", listVar, "-var-file=../common.tfvars")

		fromCroft := f.croft("stack", "output", "a", "all")
		fromEngine := f.runEngine("a", "output", "-raw", "all")
		require.Equal(t, fromEngine+"\n", fromCroft)
	})
}

func TestEphemeralVariablesReachTheApplyOfASavedPlan(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		f.addStack("a", `variable "once" { ephemeral = true }
variable "kept" { type = map(number) }
resource "terraform_data" "r" {
  input = var.kept
  provisioner "local-exec" { command = "echo ${var.once} >$TEST_DIR/once" }
}`, "--var", "once=fleeting", "--var", `kept={"a": "1"}`)

		f.planAndApply("a")
		require.Equal(t, "fleeting\n", f.read("once"))
	})
}
