package jobs_test

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

// randomProviderBlock is the part of a module that asks for the provider hashicorp/random.
const randomProviderBlock = `
terraform {
  required_providers {
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
`

// randomIDModule is a module of one resource that needs a provider.
const randomIDModule = randomProviderBlock + `resource "random_id" "r" { byte_length = 4 }`

// chainResourceFormat is one resource of a chainModule. It takes the resource's name, what it depends
// on, and its command.
const chainResourceFormat = `resource "terraform_data" %q {
  depends_on = [%s]
  provisioner "local-exec" {
    command = %q
  }
}
`

// chainModule returns a module with one resource for each script. The resources are named r1, r2 and
// so on, and are created in that order. Each adds its name to the file "made", and then runs its
// script in the fixture's directory.
func chainModule(scripts ...string) string {
	var module strings.Builder
	var previous string
	for i, script := range scripts {
		name := fmt.Sprintf("r%d", i+1)
		command := fmt.Sprintf("cd $TEST_DIR; echo %s >>made; %s", name, script)
		fmt.Fprintf(&module, chainResourceFormat, name, previous, command)
		previous = "terraform_data." + name
	}
	return module.String()
}

// timesCreated returns how often a resource of a chainModule has been created.
func (f *fixture) timesCreated(resource string) int {
	return strings.Count(f.read("made"), resource+"\n")
}

// gateScript is a script for chainModule that holds up an apply. It creates the file "reached", and
// waits for the file "go".
const gateScript = "touch reached; until [ -e go ]; do sleep 0.05; done"

// awaitGate waits until an apply has reached its gateScript.
func (f *fixture) awaitGate() {
	f.t.Helper()
	f.awaitFile("reached")
}

// openGate creates the file "go", which lets every gateScript end from now on.
func (f *fixture) openGate() {
	f.write("go", "")
}

// startGatedApply adds the stack "a", with a chain of three resources, and starts to apply it. It
// returns the id of the job once r1 and r2 are created, and r3 waits at the gate.
func (f *fixture) startGatedApply() string {
	f.t.Helper()
	f.addStack("a", chainModule("", "", gateScript))
	id := f.startApply("a")
	f.awaitGate()
	return id
}

// awaitTwoOfThree waits until the controller has heard that a job has created two of three resources.
func (f *fixture) awaitTwoOfThree(jobID string) {
	f.t.Helper()
	poller.True(f.t, "two of three resources are done", func() bool {
		return f.showJob(jobID).Percent == 66
	})
}

// requireChainResumes checks the stack "a", whose chain of three resources was cut short after r2. Its
// state must have r1 and r2, and another apply must finish the chain without creating those again.
func (f *fixture) requireChainResumes() {
	f.t.Helper()
	addresses := strings.Join(f.resourceAddresses("a"), " ")
	require.Regexp(f.t, "^terraform_data.r1 terraform_data.r2", addresses)
	require.Empty(f.t, f.showStack("a").Unrecorded)

	f.openGate()
	f.croft("stack", "apply", "a", "--yes")
	require.Equal(f.t, 1, f.timesCreated("r1"))
	require.Equal(f.t, 1, f.timesCreated("r2"))
	require.Len(f.t, f.resourceAddresses("a"), 3)
}
