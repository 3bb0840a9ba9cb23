package jobs_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
)

// stateSerial returns the serial of a stack's current state.
func (f *fixture) stateSerial(stack string) int {
	f.t.Helper()
	var state struct{ Serial int }
	output := f.croft("stack", "state", "pull", stack)
	require.NoError(f.t, json.Unmarshal([]byte(output), &state))
	return state.Serial
}

func TestAnOldStateComesBackOnlyByForceOrRollback(t *testing.T) {
	f := newFixture(t, "terraform")
	f.addStack("a", `variable "n" { type = number }
resource "terraform_data" "r" { count = var.n }`, "--var", "n=1")
	f.croft("stack", "apply", "a", "--yes")
	f.croft("stack", "apply", "a", "--yes", "--var", "n=3")
	serial := f.stateSerial("a")

	// An old state is pushed only by force, and then gets a new serial.
	f.write("old", f.croft("stack", "state", "pull", "a", "--version=1"))
	f.croftExits(1, "older than the current state.*--force", "stack", "state", "push", "a", "old")
	require.Equal(t, serial, f.stateSerial("a"))
	require.Len(t, f.resourceAddresses("a"), 3)
	f.croft("stack", "state", "push", "a", "old", "--force")
	require.Equal(t, serial+1, f.stateSerial("a"))
	require.Len(t, f.resourceAddresses("a"), 1)

	// A rollback lists the resources that it forgets, and no others.
	output := f.croft("stack", "state", "rollback", "a", "2")
	require.NotContains(t, output, "terraform_data")
	require.Len(t, f.resourceAddresses("a"), 3)
	output = f.croft("stack", "state", "rollback", "a", "1")
	require.Regexp(t, `terraform_data.r\[1\] .*\nterraform_data.r\[2\] `, output)
	require.NotContains(t, output, "r[0]")
	f.croftExits(1, "no state of version 9", "stack", "state", "rollback", "a", "9")
	apply := f.stackJob("apply", "a", "--yes")
	require.Equal(t, 2, f.showJob(apply).Changes.Add)

	// Another stack's state, a torn file and an unknown version are all refused.
	f.write("other", `{"version": 4, "serial": 9, "lineage": "other"}`)
	f.croftExits(1, "another lineage", "stack", "state", "push", "a", "other")
	f.write("torn", f.read("old")[:100])
	f.croftExits(1, "not a whole state file", "stack", "state", "push", "a", "torn")
	f.croftExits(1, "no state of version 9", "stack", "state", "pull", "a", "--version=9")
}

func TestAModulesOwnBackendIsNeverLeftByAccident(t *testing.T) {
	const localBackend = `terraform {
  backend "local" {
    path = "$TEST_DIR/elsewhere"
  }
}
`
	const httpBackend = `terraform {
  backend "http" {
    address = "http://127.0.0.1:1"
  }
}
`
	const cloudBackend = `terraform {
  cloud {
    hostname = "127.0.0.1:1"
    organization = "none"
  }
}
`
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)

		// The module's own override files must not win against the one that Croft adds.
		f.write("a/zzz_override.tf", localBackend)
		f.write("a/croft_override.tofu", "")
		f.addStack("a", httpBackend+chainModule(""))
		f.croftExits(1, "a backend of its own", "stack", "plan", "a")
		f.croftExits(1, "--fresh-state", "stack", "apply", "a", "--yes")
		f.croft("stack", "apply", "a", "--yes", "--fresh-state")
		require.Len(t, f.resourceAddresses("a"), 1)
		require.False(t, f.exists("elsewhere"), "the state went to the module's own backend")

		// Pushing a state is the other way to leave a backend on purpose.
		f.addStack("b", cloudBackend+chainModule(""))
		f.croftExits(1, `\(cloud\)`, "stack", "plan", "b")
		f.write("state", f.croft("stack", "state", "pull", "a"))
		f.croft("stack", "state", "push", "b", "state")
		f.croft("stack", "plan", "b", "--exit-code")
	})
}

func TestAStateFromAnotherWorkspacePlansNoChangeWithThatWorkspace(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newSandboxedFixture(t, engine)
		f.addStack("a", `variable "note" { default = "" }
resource "terraform_data" "database" {
  triggers_replace = "db-${terraform.workspace}"
  input            = var.note
}`)
		f.runEngine("a", "workspace", "new", "prod")
		f.runEngine("a", "apply", "-auto-approve")
		f.croft("stack", "state", "push", "a", "a/terraform.tfstate.d/prod/terraform.tfstate")
		resourcesBefore := f.showStack("a").Resources

		f.croftExits(1, "reads terraform.workspace.*--workspace NAME", "stack", "apply", "a", "--yes")
		require.Regexp(t, `reads terraform.workspace, which is "default"`, f.croft("stack", "plan", "a"))

		f.croft("stack", "set", "a", "--workspace=prod")
		f.croft("stack", "plan", "a", "--exit-code")
		f.planAndApply("a", "--var", "note=changed")
		require.Contains(t, f.croft("stack", "state", "pull", "a"), "changed")
		require.Equal(t, resourcesBefore, f.showStack("a").Resources)
	})
}

func TestAFetchedModuleThatReadsItsWorkspaceIsNoticedToo(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		f.write("remote/main.tf", `resource "terraform_data" "database" { triggers_replace = "db-${terraform.workspace}" }`)
		packed, err := archive.PackModule(f.path("remote"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(f.path("remote.tar.gz"), packed.Archive, 0o600))

		f.addStack("a", `module "db" { source = "file://$TEST_DIR/remote.tar.gz" }`)
		f.runEngine("a", "init")
		f.runEngine("a", "workspace", "new", "prod")
		f.runEngine("a", "apply", "-auto-approve")
		f.croft("stack", "state", "push", "a", "a/terraform.tfstate.d/prod/terraform.tfstate")
		resourcesBefore := f.showStack("a").Resources

		f.croftExits(1, "reads terraform.workspace.*--workspace NAME", "stack", "apply", "a", "--yes")
		require.Regexp(t, `module "db" reads terraform.workspace, which is "default"`, f.croft("stack", "plan", "a"))

		f.croft("stack", "set", "a", "--workspace=prod")
		f.croft("stack", "apply", "a", "--yes")
		require.Equal(t, resourcesBefore, f.showStack("a").Resources)
	})
}
