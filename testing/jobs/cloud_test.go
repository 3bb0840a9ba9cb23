package jobs_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const oneMachine = `
variable "croft_user_data" {
  type      = map(string)
  sensitive = true
  default   = { machine = "" }
}
output "croft_machines" {
  value = { machine = { id = terraform_data.r1.id } }
}
`

// cloud makes a module the cloud of the model in use.
func (s *site) cloud(module string) {
	s.write("box/main.tf", oneMachine+module)
	s.write("site.env", "SITE="+s.dir)
	s.croft("credential", "set", "site", "--file", "site.env")
	s.croft("template", "push", "box", "box")
	s.croft("cloud", "add", "box", "--type=terraform", "template=box", "--credential=site")
	s.croft("model", "add", "box", "--cloud=box", "provision-retry-delay=100ms")
	s.croft("model", "switch", "box")
}

func (s *site) awaitStatus(text string) {
	s.t.Helper()
	eventually(s.t, "the status says "+text, func() bool { return strings.Contains(s.croft("status", "--format=json"), text) })
}

func (s *site) onlyStack() string {
	stacks := ask[struct{ Stacks []struct{ Name string } }](s, "stack", "list").Stacks
	equal(s.t, len(stacks), 1)
	return stacks[0].Name
}

func TestOneInstanceWhenAnEngineDiesBeforeItSaves(t *testing.T) {
	s := newSite(t, "tofu")
	s.cloud(chain("", gate))
	s.croft("machine", "add")
	s.awaitStatus("50%")
	s.await("reached")
	for pid, name := range s.processes() {
		if strings.Contains(name, " apply ") {
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s.write("go", "")
	s.awaitStatus("which another apply would create again")
	equal(t, s.made("r1"), 1)

	s.croft("stack", "forget", s.onlyStack(), "terraform_data.r1")
	s.croft("machine", "retry", "0")
	s.awaitStatus(`"running"`)
	s.croft("machine", "remove", "0", "--yes", "--wait")
}

func TestEveryWaitEndsWhenAForcedModelCannotDestroyAStack(t *testing.T) {
	s := newSite(t, "tofu")
	s.cloud(`
resource "terraform_data" "r1" {
  provisioner "local-exec" {
    when    = destroy
    command = "test -e $SITE/go"
  }
}
resource "terraform_data" "r2" {
  depends_on = [terraform_data.r1]
  provisioner "local-exec" { command = "false" }
}`)
	s.croft("model", "config", "provision-retry-count=0")
	s.fails(1, "ended as failed", "machine", "add", "--wait")
	s.croft("model", "remove", "box", "--force", "--yes")
	s.awaitStatus("would lose the state of 1 kept stack")
	s.write("go", "")
	s.croft("harvest", "destroy", s.onlyStack(), "--yes")
	eventually(t, "the model is gone", func() bool { return !strings.Contains(s.croft("model", "list"), "box") })
}
