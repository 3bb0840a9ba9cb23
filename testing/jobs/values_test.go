package jobs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/testing/parts"
)

// plain runs the site's engine by itself, in a directory of the site.
func (s *site) plain(dir string, args ...string) string {
	s.t.Helper()
	program, err := parts.Engine(s.engine)
	require.NoError(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = s.path(dir)
	command.Env = append(slices.Clone(s.env), "CHECKPOINT_DISABLE=1")
	said, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %v: %v\n%s", s.engine, args, err, said)
	}
	return string(said)
}

func TestVariablesHaveTheValuesThatThePlainEngineGivesThem(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSandboxedSite(t, engine)
		s.write("shared.tfvars", "heredoc = <<END\r\none\r\ntwo\r\nEND\r\nanother_stacks = 1\r\n")
		s.write("a/main.tf", `variable "list" { type = list(string) }
variable "heredoc" {}
output "all" { value = jsonencode([var.list, var.heredoc]) }`)
		require.NoError(t, os.Symlink("../../gone.tfvars", s.path("a/terraform.tfvars")))
		const list = `list=["$${a}", "%%{b}", "${1 + 1}"]`

		s.fails(0, "Warning: terraform.tfvars is a link to a file that does not exist", "template", "push", "a", "a", "--engine", engine)
		s.fails(0, `Warning: template a has no variable "another_stacks"`,
			"stack", "add", "a", "--template=a", "--var", list, "--var-file=shared.tfvars")
		s.croft("stack", "apply", "a", "--yes")
		s.plain("a", "apply", "-auto-approve", "-var", list, "-var-file=../shared.tfvars")
		equal(t, s.croft("stack", "output", "a", "all"), s.plain("a", "output", "-raw", "all")+"\n")
	})
}

func TestAStateFromAnotherWorkspacePlansNoChangeWithThatWorkspace(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSandboxedSite(t, engine)
		s.stack("a", `variable "note" { default = "" }
resource "terraform_data" "database" {
  triggers_replace = "db-${terraform.workspace}"
  input            = var.note
}`)
		s.plain("a", "workspace", "new", "prod")
		s.plain("a", "apply", "-auto-approve")
		s.croft("stack", "state", "push", "a", "a/terraform.tfstate.d/prod/terraform.tfstate")
		database := s.show("a").Resources

		s.fails(1, "reads terraform.workspace.*--workspace NAME", "stack", "apply", "a", "--yes")
		matches(t, s.croft("stack", "plan", "a"), `reads terraform.workspace, which is "default"`)
		s.croft("stack", "set", "a", "--workspace=prod")
		s.croft("stack", "plan", "a", "--exit-code")
		s.croft("stack", "apply", "a", "--plan", s.queue("plan", "a", "--var", "note=changed"))
		matches(t, s.croft("stack", "state", "pull", "a"), "changed")
		equal(t, s.show("a").Resources, database)
	})
}

func TestAFetchedModuleThatReadsItsWorkspaceIsNoticedToo(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine)
		s.write("remote/main.tf", `resource "terraform_data" "database" { triggers_replace = "db-${terraform.workspace}" }`)
		packed, err := archive.PackModule(s.path("remote"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(s.path("remote.tar.gz"), packed.Archive, 0o600))
		s.stack("a", `module "db" { source = "file://$SITE/remote.tar.gz" }`)
		s.plain("a", "init")
		s.plain("a", "workspace", "new", "prod")
		s.plain("a", "apply", "-auto-approve")
		s.croft("stack", "state", "push", "a", "a/terraform.tfstate.d/prod/terraform.tfstate")
		database := s.show("a").Resources

		s.fails(1, "reads terraform.workspace.*--workspace NAME", "stack", "apply", "a", "--yes")
		matches(t, s.croft("stack", "plan", "a"), `module "db" reads terraform.workspace, which is "default"`)
		s.croft("stack", "set", "a", "--workspace=prod")
		s.croft("stack", "apply", "a", "--yes")
		equal(t, s.show("a").Resources, database)
	})
}

func TestAStackFromTerraformStaysWithTerraform(t *testing.T) {
	parts.Need(t, "tofu", "providers")
	s := newSandboxedSite(t, "terraform")
	engineOfPlan := func(stack string) string {
		return ask[struct{ Engine struct{ Name string } }](s, "job", "show", s.queue("plan", stack)).Engine.Name
	}
	add := func(name, module string) {
		s.write(name+"/main.tf", module)
		s.croft("template", "push", name, name)
		s.croft("stack", "add", name, "--template", name)
	}
	const module = random + `resource "random_id" "r" { byte_length = 4 }`
	s.write("locked/main.tf", module)
	s.plain("locked", "init")
	s.plain("locked", "apply", "-auto-approve")

	add("locked", module)
	equal(t, engineOfPlan("locked"), "terraform")

	add("unlocked", module)
	equal(t, engineOfPlan("unlocked"), "tofu")
	s.croft("stack", "state", "push", "unlocked", "locked/terraform.tfstate")
	equal(t, engineOfPlan("unlocked"), "terraform")

	add("recent", `terraform { required_version = ">= 1.14" }`)
	equal(t, engineOfPlan("recent"), "terraform")
	s.fails(1, `required_version is ">= 1.14", which tofu 1.9.0 does not meet`,
		"template", "push", "recent", "recent", "--engine=tofu", "--engine-version=1.9.0")
}

func TestAReviewShowsTheSettingsThatAPlanBrings(t *testing.T) {
	s := newSandboxedSite(t, "tofu")
	s.stack("a", `variable "host" {}
variable "password" { sensitive = true }`, "--var", "host=test", "--var", "password=the-old-one")
	plan := s.queue("plan", "a", "--var", "host=PROD", "--var", "password=the-new-one")
	review := s.croft("job", "show", plan)
	matches(t, review, `~ var.host = "test" -> "PROD"\n  ~ var.password = \(sensitive\) -> \(sensitive\)\n`)
	lacks(t, review+s.croft("job", "show", plan, "--format=json"), "the-old-one", "the-new-one")
}

func TestAnEphemeralResourceIsNoChangeInAPlan(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "providers")
		s := newSandboxedSite(t, engine)
		s.stack("a", random+`ephemeral "random_password" "p" { length = 8 }
resource "terraform_data" "r" {
  provisioner "local-exec" { command = "test -n '${ephemeral.random_password.p.result}'" }
}`)
		diff := s.job(s.queue("plan", "a")).Diff
		matches(t, diff, "terraform_data.r will be created")
		lacks(t, diff, "random_password")
	})
}

func TestAStateWhosePlanHasMoreThan64MiBIsPlanned(t *testing.T) {
	s := newSandboxedSite(t, "tofu")
	s.stack("a", `resource "terraform_data" "r" {
  lifecycle { ignore_changes = all }
}`)
	s.write("state", fmt.Sprintf(`{"version": 4, "serial": 1, "lineage": "l", "terraform_version": "1.6.0", "resources": [
  {"mode": "managed", "type": "terraform_data", "name": "r", "provider": "provider[\"terraform.io/builtin/terraform\"]",
   "instances": [{"attributes": {"id": "x", "input": null, "output": null, "triggers_replace": {"type": "string", "value": %q}}}]}]}`,
		strings.Repeat("a", 17<<20)))
	s.croft("stack", "state", "push", "a", "state")
	plan := s.queue("plan", "a", "--exit-code")
	if size := len(s.croft("job", "show", plan, "--plan-json")); size <= 64<<20 {
		t.Errorf("the plan's JSON has only %d bytes", size)
	}
}
