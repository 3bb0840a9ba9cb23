package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestASavedPlanIsAppliedOnceAndNeverWhenStale(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", `variable "v" { default = "one" }
output "v" { value = var.v }`)
	f.croftExits(3, "Apply it with", "stack", "plan", "a", "--exit-code")

	// A plan's settings become the stack's only when the plan is applied.
	firstPlan := f.stackJob("plan", "a", "--var", "v=two")
	secondPlan := f.stackJob("plan", "a")
	require.NotContains(t, f.croft("stack", "show", "a"), "two")
	f.croft("stack", "apply", "a", "--plan", firstPlan)
	require.Equal(t, "two\n", f.croft("stack", "output", "a", "v"))
	f.croft("stack", "plan", "a", "--exit-code")

	f.croftExits(1, "already applied", "stack", "apply", "a", "--plan", firstPlan)
	f.croftExits(1, "stale: the state has changed", "stack", "apply", "a", "--plan", secondPlan)
	f.croftExits(1, "not a plan of stack a", "stack", "apply", "a", "--plan", "1")

	// A new value, a new template and a pushed state each make a plan stale.
	f.write("state", f.croft("stack", "state", "pull", "a"))
	f.croft("template", "push", "a", "a")
	for _, change := range [][]string{
		{"stack", "set", "a", "--var", "v=three"},
		{"stack", "set", "a", "--template", "a@2"},
		{"stack", "state", "push", "a", "state"},
	} {
		plan := f.stackJob("plan", "a")
		f.croft(change...)
		f.croftExits(1, "stale", "stack", "apply", "a", "--plan", plan)
	}

	// Setting a variable to the value that it has does not.
	plan := f.stackJob("plan", "a")
	f.croft("stack", "set", "a", "--var", "v=three")
	f.croft("stack", "apply", "a", "--plan", plan)
}

func TestAnotherExecutorAppliesAPlanWithTheFilesThatPlanningWrote(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "providers")
		f := newFixture(t, engine, "--no-executor")
		f.startExecutor("planner", "--kinds=import,plan")
		f.write("a/common/main.tf", `output "word" { value = "shared" }`)
		f.write("a/envs/prod/main.tf", randomProviderBlock+`
module "common" { source = "../../common" }
resource "random_id" "r" { byte_length = 4 }
resource "terraform_data" "r" {
  provisioner "local-exec" { command = "cp .terraform.lock.hcl $TEST_DIR/lock; cp planned.log $TEST_DIR/planned" }
}
output "word" { value = module.common.word }`)
		f.croft("template", "push", "a", "a", "--workdir", "envs/prod", "--engine", engine)

		// The engine's own log serves as a file that planning writes.
		f.croft("stack", "add", "a", "--template", "a", "--env", "TF_LOG=trace", "--env", "TF_LOG_PATH=planned.log")
		plan := f.stackJob("plan", "a")
		apply := f.stackJob("apply", "a", "--plan", plan, "--detach")
		require.Contains(t, f.showJob(apply).Message, "no executor without tags takes apply jobs")

		f.startExecutor("applier", "--kinds=apply")
		f.awaitJob(apply, "succeeded")
		require.Contains(t, f.read("lock"), "hashicorp/random")
		require.Regexp(t, `CLI command args.*"plan"`, f.read("planned"))
		require.Equal(t, "shared\n", f.croft("stack", "output", "a", "word"))
	})
}

func TestAReviewShowsTheSettingsThatAPlanBrings(t *testing.T) {
	f := newSandboxedFixture(t, "tofu")
	f.addStack("a", `variable "host" {}
variable "password" { sensitive = true }`, "--var", "host=test", "--var", "password=the-old-one")
	plan := f.stackJob("plan", "a", "--var", "host=PROD", "--var", "password=the-new-one")

	review := f.croft("job", "show", plan)
	require.Regexp(t, `~ var.host = "test" -> "PROD"\n  ~ var.password = \(sensitive\) -> \(sensitive\)\n`, review)
	reviewJSON := f.croft("job", "show", plan, "--format=json")
	requireContainsNone(t, review+reviewJSON, "the-old-one", "the-new-one")
}

func TestAnEphemeralResourceIsNoChangeInAPlan(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "providers")
		f := newSandboxedFixture(t, engine)
		f.addStack("a", randomProviderBlock+`ephemeral "random_password" "p" { length = 8 }
resource "terraform_data" "r" {
  provisioner "local-exec" { command = "test -n '${ephemeral.random_password.p.result}'" }
}`)

		plan := f.stackJob("plan", "a")
		diff := f.showJob(plan).Diff
		require.Regexp(t, "terraform_data.r will be created", diff)
		require.NotContains(t, diff, "random_password")
	})
}

func TestAStateWhosePlanHasMoreThan64MiBIsPlanned(t *testing.T) {
	f := newSandboxedFixture(t, "tofu")
	f.addStack("a", `resource "terraform_data" "r" {
  lifecycle { ignore_changes = all }
}`)

	// A plan's JSON has each value of the state several times.
	largeValue := strings.Repeat("a", 17<<20)
	f.write("state", fmt.Sprintf(`{"version": 4, "serial": 1, "lineage": "l", "terraform_version": "1.6.0", "resources": [
  {"mode": "managed", "type": "terraform_data", "name": "r", "provider": "provider[\"terraform.io/builtin/terraform\"]",
   "instances": [{"attributes": {"id": "x", "input": null, "output": null, "triggers_replace": {"type": "string", "value": %q}}}]}]}`,
		largeValue))
	f.croft("stack", "state", "push", "a", "state")

	plan := f.stackJob("plan", "a", "--exit-code")
	planJSON := f.croft("job", "show", plan, "--plan-json")
	assert.Greater(t, len(planJSON), 64<<20, "the size of the plan's JSON")
}
