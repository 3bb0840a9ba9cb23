package production_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// linkModule takes the output of the stack before it, and gives one to the next.
const linkModule = `
variable "after" { default = "" }
variable "script" { default = "true" }
resource "terraform_data" "link" {
  input = var.after
  provisioner "local-exec" { command = var.script }
}
output "id" { value = terraform_data.link.id }`

func TestAllStacksAreAppliedOnPostgreSQLThoughAControllerAndAnExecutorAreKilled(t *testing.T) {
	parts.Need(t, "tofu", "terraform")
	c := newCluster(t, "--no-executor")
	user := c.homes[0]
	token := user.croft("token", "create", "team", "--role=executor")
	startExecutor := func() (kill func()) {
		executor := user.withToken(token).command("executor", "run", "--work-dir", user.path("team"), "--no-download", "--sandbox=false")
		require.NoError(t, executor.Start())
		kill = func() {
			_ = executor.Process.Kill()
			_ = executor.Wait()
		}
		t.Cleanup(kill)
		return kill
	}
	killExecutor := startExecutor()

	user.write("link/main.tf", linkModule)
	user.croft("apply", user.write("fleet.yaml", strings.ReplaceAll(`
stacks:
  a: {source: link, engine: tofu, vars: {script: "cd DIR; touch a; until [ -e go ]; do sleep 0.05; done"}}
  b: {source: link, engine: terraform, vars-from: {after: a.id}, vars: {script: "cd DIR; touch b; sleep 100"}}
  c: {source: link, vars-from: {after: b.id}}`, "DIR", user.dir)))
	awaitFile := func(name string) {
		poller.NoError(t, func() error {
			_, err := os.Stat(user.path(name))
			return err
		})
	}

	var printed bytes.Buffer
	applyAll := user.command("stack", "apply", "--all", "--yes")
	applyAll.Stdout = &printed
	require.NoError(t, applyAll.Start())
	t.Cleanup(func() { _ = applyAll.Process.Kill() })

	// The controller that the command began with stays dead. The others give the next stack its job.
	awaitFile("a")
	user.killController()
	user.write("go", "")
	awaitFile("b")
	killExecutor()
	startExecutor()

	require.Error(t, applyAll.Wait())
	assert.Regexp(t, `a +\d+ +succeeded\nb +\d+ +failed.*\nc +- +skipped`, printed.String())
	assert.Regexp(t, `\na +\S+ +applied +1 +0 .*\nb +\S+ +failed +1 +0 `, c.homes[1].croft("stack", "list"))
}

func TestTheDashboardDrawsTheStacksAndApprovesAndDiscardsPlans(t *testing.T) {
	parts.Need(t, "tofu")
	t.Parallel()
	h := newHome(t)
	b := newBrowser(t)
	h.up("--executor-no-download")
	h.write("link/main.tf", linkModule)
	h.croft("apply", h.write("fleet.yaml", `
stacks:
  net: {source: link, approvals: 1}
  database: {source: link, vars-from: {after: net.id}}
  queue: {source: link, vars-from: {after: net.id}}
  app: {source: link, vars-from: {after: database.id, script: queue.id}}`))
	author := h.withToken(h.croft("token", "create", "author", "--role=planner"))
	approved := author.croft("stack", "plan", "net", "--target=terraform_data.link", "--detach")
	discarded := author.croft("stack", "plan", "net", "--detach")
	h.croft("job", "wait", approved)
	h.croft("job", "wait", discarded)

	b.open(h.croft("dashboard"))
	b.press("Stacks")
	b.awaitText(`Inputs.*database`, `awaiting approval`)
	assert.Equal(t, 4, b.countElements(".graph path"))
	b.checkLayout("stacks")

	b.press(discarded)
	b.press("Discard")
	b.press("Discard the plan")
	b.awaitText(`Discarded by\s*admin`)

	b.press("Stacks")
	b.press(approved)
	b.awaitText(`Only the targets\s*terraform_data.link`, `Approvals\s*0 of 1`, `terraform_data.link will be created`)
	b.checkLayout("review")
	b.press("Approve")
	b.press("Approve the plan")
	b.awaitText(`Approved by\s*admin`)
	b.press("Apply this plan")
	b.press("Apply")
	b.awaitText(`apply\s*✓\s*succeeded`)
}
