package jobs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// A machineView is a machine as croft status shows it.
type machineView struct {
	ID       string
	Stack    string
	Agent    struct{ Status string }
	Instance struct {
		ID        string
		Status    string
		Addresses []string
	}
}

// machines returns the machines of the model in use.
func (f *fixture) machines() []machineView {
	f.t.Helper()
	return croftJSON[struct{ Machines []machineView }](f, "status").Machines
}

// agentIdentity returns the config of an instance of the stack "box". It leaves out the beginning,
// which has the controller's addresses, because an agent learns new ones.
func (f *fixture) agentIdentity(instanceID string) string {
	config := f.read("box/" + instanceID + "/agent.json")
	_, identity, _ := strings.Cut(config, "ca_cert")
	return identity
}

func TestADeclaredMachineJoinsHostsContainersAndGoes(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "curl")
		f := newFixture(t, engine)
		f.croft("template", "push", "box", filepath.Join(parts.Root(), "examples/stack-machine"), "--engine", engine)
		f.croft("stack", "add", "box", "--template", "box", "--var", "dir="+f.path("box"))

		// The machine appears with the apply, and not with the plan.
		plan := f.stackJob("plan", "box")
		require.Empty(t, f.machines())
		f.croft("stack", "apply", "box", "--plan", plan)
		original := f.machines()[0]
		require.Equal(t, "0", original.ID)
		require.Equal(t, "box", original.Stack)
		require.Equal(t, "started", original.Agent.Status)
		require.Equal(t, "running", original.Instance.Status)
		require.Equal(t, "127.0.0.1", original.Instance.Addresses[0])

		// It can host a container, and only its stack can remove it.
		f.croft("machine", "add", "process:0", "--wait")
		f.croftExits(1, "declared by stack box", "machine", "remove", "0", "--yes")
		f.croft("model", "config", "provisioner-harvest-mode=all")
		f.croft("harvest")
		originalIdentity := f.agentIdentity(original.Instance.ID)

		// A new instance joins as the same machine, also after the controller's address has changed.
		f.croft("down")
		f.up("--advertise=localhost")
		f.croft("stack", "apply", "box", "--yes", "--replace", "terraform_data.web")
		replaced := f.machines()[0]
		require.Equal(t, original.ID, replaced.ID)
		require.NotEqual(t, original.Instance.ID, replaced.Instance.ID)
		require.Equal(t, "started", replaced.Agent.Status)
		require.Equal(t, originalIdentity, f.agentIdentity(replaced.Instance.ID))
		f.croft("wait")
		require.Len(t, f.machines(), 2)

		// One engine's run destroys the stack by itself, and the other's leaves that to croft down.
		if engine == "tofu" {
			f.croft("stack", "destroy", "box", "--yes")
			require.Empty(t, f.machines())
		}
		f.croft("down", "--destroy", "--destroy-stacks", "--yes")
	})
}

func TestAnApplyNamesTheMachinesThatAreAbsentOrDoNotJoin(t *testing.T) {
	f := newFixture(t, "tofu")
	f.croft("model", "config", "agent-start-timeout=500ms")

	// The module declares two machines, lists only some in its output, and starts no agent.
	f.addStack("a", `variable "croft_user_data" { default = { db = "", web = "" } }
variable "listed" { type = set(string) }
output "croft_machines" { value = { for key in var.listed : key => { id = "i-${key}" } } }`, "--var", `listed=["web"]`)
	f.croftExits(1, `machine db \(0\): it is absent from the output croft_machines; machine web \(1\): the agent did not join`,
		"stack", "apply", "a", "--yes")
	require.Regexp(t, "0 +stack/a +pending +error .*croft stack apply a", f.croft("status"))

	output := f.croftExits(1, `machine db \(0\), web \(1\): the agent did not join within 500ms`,
		"stack", "apply", "a", "--yes", "--var", `listed=["db", "web"]`)
	require.Contains(t, output, "waiting for the agent of machine db (0)")

	f.croft("stack", "destroy", "a", "--yes")
	require.Empty(t, f.machines())
}
