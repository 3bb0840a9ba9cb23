package jobs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// oneMachineBlocks is the part of a module that declares its resource r1 as a machine.
const oneMachineBlocks = `
variable "croft_user_data" {
  type      = map(string)
  sensitive = true
  default   = { machine = "" }
}
output "croft_machines" {
  value = { machine = { id = terraform_data.r1.id } }
}
`

// useModuleAsCloud adds a cloud that applies a module for each machine, and switches to a model on
// it. The cloud and the model are both named "box".
func (f *fixture) useModuleAsCloud(module string) {
	f.write("box/main.tf", oneMachineBlocks+module)
	f.write("site.env", "SITE="+f.dir)
	f.croft("credential", "set", "site", "--file", "site.env")
	f.croft("template", "push", "box", "box")
	f.croft("cloud", "add", "box", "--type=terraform", "template=box", "--credential=site")
	f.croft("model", "add", "box", "--cloud=box", "provision-retry-delay=100ms")
	f.croft("model", "switch", "box")
}

// awaitStatusText waits until the JSON of the model's status has the text.
func (f *fixture) awaitStatusText(text string) {
	f.t.Helper()
	f.awaitOutput(text, "status", "--format=json")
}

// onlyStackName returns the name of the model's stack. There must be exactly one.
func (f *fixture) onlyStackName() string {
	f.t.Helper()
	list := croftJSON[struct{ Stacks []struct{ Name string } }](f, "stack", "list")
	require.Len(f.t, list.Stacks, 1)
	return list.Stacks[0].Name
}

func TestOneInstanceWhenAnEngineDiesBeforeItSaves(t *testing.T) {
	f := newFixture(t, "tofu")
	f.useModuleAsCloud(chainModule("", gateScript))
	f.croft("machine", "add")
	f.awaitStatusText("50%")
	f.awaitGate()

	// The engine dies before its state has r1, so the machine is not tried again.
	f.killProcesses(" apply ")
	f.openGate()
	f.awaitStatusText("which another apply would create again")
	require.Equal(t, 1, f.timesCreated("r1"))

	// The machine can start once a user has dealt with that resource.
	f.croft("stack", "forget", f.onlyStackName(), "terraform_data.r1")
	f.croft("machine", "retry", "0")
	f.awaitStatusText(`"running"`)
	f.croft("machine", "remove", "0", "--yes", "--wait")
}

func TestEveryWaitEndsWhenAForcedModelCannotDestroyAStack(t *testing.T) {
	f := newFixture(t, "tofu")

	// An apply always fails at r2, and a destroy fails at r1 until the gate is open.
	f.useModuleAsCloud(`
resource "terraform_data" "r1" {
  provisioner "local-exec" {
    when    = destroy
    command = "test -e $TEST_DIR/go"
  }
}
resource "terraform_data" "r2" {
  depends_on = [terraform_data.r1]
  provisioner "local-exec" { command = "false" }
}`)
	f.croft("model", "config", "provision-retry-count=0")
	f.croftExits(1, "ended as failed", "machine", "add", "--wait")
	f.croft("model", "remove", "box", "--force", "--yes")
	f.awaitStatusText("would lose the state of 1 kept stack")

	f.openGate()
	f.croft("harvest", "destroy", f.onlyStackName(), "--yes")
	poller.True(t, "the model is gone", func() bool {
		return !strings.Contains(f.croft("model", "list"), "box")
	})
}
