package jobs_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const twoResourcesModule = `
variable "size" { default = "small" }
variable "password" {
  default   = "hunter2-secret"
  sensitive = true
}
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {
  provisioner "local-exec" { command = "echo ${nonsensitive(var.password)}" }
}
output "size" { value = terraform_data.a.output }
output "long" { value = 12345678901234567891 }
output "password" {
  value     = var.password
  sensitive = true
}`

func TestAPlainEngineRunsItsPlansAndAppliesRemotely(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("net", twoResourcesModule).connect()
		c.write("net/terraform.tfstate.d/net/terraform.tfstate", "no state")

		assert.Contains(t, c.typeIn("no\n", 1, "apply"), "2 to add")
		assert.Empty(t, c.resourceAddresses("net"))
		applied := c.typeIn("yes\n", 0, "apply", "-var=size=large")
		assert.Contains(t, applied, `size = "large"`)
		assert.NotContains(t, applied, "hunter2")
		assert.Equal(t, engine, c.latestJob().Engine.Name)
		assert.Equal(t, "12345678901234567891", c.succeeds("output", "-raw", "long"))
		assert.Equal(t, "hunter2-secret", c.succeeds("output", "-raw", "password"))
		c.croft("stack", "plan", "net", "--exit-code")

		// The variable was only for that run.
		planned := c.typeIn("", 2, "plan", "-detailed-exitcode", "-out=saved", "-refresh=false", "-replace=terraform_data.b")
		assert.Contains(t, planned, "1 to add, 1 to change, 1 to destroy")
		assert.Regexp(t, `input += "large" -> "small"`, c.succeeds("show", "saved"))
		assert.Contains(t, c.succeeds("show", "-json", "saved"), `"resource_changes"`)
		c.succeeds("apply", "saved")
		assert.Contains(t, c.fails("apply", "saved"), "already applied")

		assert.Contains(t, c.succeeds("apply", "-refresh-only", "-auto-approve"), "No changes")
		c.succeeds("destroy", "-auto-approve", "-target=terraform_data.b")
		assert.Equal(t, []string{"terraform_data.a"}, c.resourceAddresses("net"))
	})
}

func TestTheBackendRemoteAppliesAndFailsAsTheCloudBlockDoes(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("net", chainModule("", "exit 3"))
		c.useBackend(`backend "remote"`, `name = "net"`)
		c.succeeds("init")

		assert.Contains(t, c.fails("apply", "-auto-approve"), "exit status 3")
		assert.Contains(t, c.succeeds("state", "list"), "terraform_data.r1")
		c.typeIn("yes\n", 0, "destroy")
		assert.Equal(t, "destroyed", c.showStack("net").Status)
	})
}

func TestNoPlainEngineGetsRoundApprovalsOrProtect(t *testing.T) {
	c := newFixture(t, "tofu").newCheckout("net", twoResourcesModule).connect()
	c.croft("stack", "set", "net", "--approvals=1", "--protect")

	assert.Contains(t, c.fails("apply", "-auto-approve"), "has 0 of the 1 approval")
	id := regexp.MustCompile(`croft job approve (\d+)`).FindStringSubmatch(c.succeeds("plan", "-out=saved"))[1]
	assert.Contains(t, c.fails("apply", "saved"), "has 0 of the 1 approval")
	assert.Empty(t, c.resourceAddresses("net"))
	c.withToken("reviewer", "operator").croft("job", "approve", id)
	assert.Contains(t, c.fails("apply", "-auto-approve", "saved"), "leave that flag out")
	c.succeeds("apply", "saved")

	assert.Contains(t, c.fails("destroy", "-auto-approve"), "is protected")
	assert.Contains(t, c.as("operator", "operator").fails("state", "rm", "terraform_data.a"), "only an admin")
	planner := c.as("planner", "planner")
	planner.succeeds("init")
	assert.Contains(t, planner.fails("plan"), "--open-plans")
	assert.NotContains(t, planner.succeeds("state", "pull")+planner.succeeds("output", "-json"), "hunter2")
}

func TestCtrlCCancelsARunThatWaitsForALockAndTheLockCanBeBroken(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("net", chainModule(gateScript))
		c.croft("stack", "add", "net", "--execution=local")
		c.connect()
		local := c.as("ada", "operator").start("apply", "-auto-approve")
		c.awaitGate()
		assert.Contains(t, c.fails("plan"), "already locked")
		assert.Contains(t, c.croft("stack", "show", "net"), "locked by ada")

		c.croft("stack", "set", "net", "--execution=remote")
		remote := c.start("apply", "-auto-approve")
		c.awaitPrinted("waiting for the lock that ada holds")
		require.NoError(t, remote.Process.Signal(os.Interrupt))
		_ = remote.Wait() // Either exit code will do after the user's own Ctrl-C.
		assert.Equal(t, "canceled", c.latestJob().Status)

		c.succeeds("force-unlock", "-force", "default/net")
		assert.NotContains(t, c.croft("stack", "show", "net"), "locked by")
		c.croft("stack", "set", "net", "--execution=local")
		c.openGate()
		require.NoError(t, local.Wait())
		assert.Equal(t, []string{"terraform_data.r1"}, c.resourceAddresses("net"))
	})
}

func TestNoLostTerraformStateWhenTheControllerDiesUnderALocalApply(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("net", chainModule("", gateScript))
		c.croft("stack", "add", "net", "--execution=local")
		apply := c.connect().start("apply", "-auto-approve")
		c.awaitGate()

		c.killController()
		c.openGate()
		c.awaitPrinted("Trying to restore the connection")
		c.up()
		require.NoError(t, apply.Wait(), c.read("engine.log"))
		assert.Len(t, c.resourceAddresses("net"), 2)
		assert.Contains(t, c.as("viewer", "viewer").fails("plan", "-lock=false"), "needs the role operator")
		assert.NotContains(t, c.croft("stack", "show", "net"), "locked by")
	})
}

func TestAMoveInAndOutReplacesNothing(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("net", `resource "terraform_data" "a" { triggers_replace = terraform.workspace }`)
		c.succeeds("apply", "-auto-approve")
		c.env = append(c.env, "HOME="+c.path("user"), "XDG_CONFIG_HOME=")
		c.write("net/cloud.tf", c.croft("stack", "connect", "net"))
		assert.Contains(t, c.read("user/.terraform.d/credentials.tfrc.json"), c.token)
		assert.Equal(t, c.read("home/controller/ca.crt"), c.read("home/ca.crt"))

		c.typeIn("yes\n", 0, "init")
		assert.Contains(t, c.fails("apply", "-auto-approve"), "--workspace NAME")
		assert.Contains(t, c.fails("plan", "-out=saved"), "--workspace NAME")
		c.croft("stack", "set", "net", "--workspace=default")
		c.succeeds("plan", "-detailed-exitcode")

		c.succeeds("state", "mv", "terraform_data.a", "terraform_data.b")
		c.succeeds("state", "mv", "terraform_data.b", "terraform_data.a")
		moveOut := func() {
			c.write("net/moved.tfstate", c.succeeds("state", "pull"))
			require.NoError(t, os.Remove(c.path("net/cloud.tf")))
			require.NoError(t, os.RemoveAll(c.path("net/.terraform")))
		}

		// Another stack stands in for another service with a cloud block.
		moveOut()
		c.useBackend("cloud", `name = "second"`)
		c.succeeds("init")
		c.succeeds("state", "push", "moved.tfstate")
		assert.Equal(t, c.showStack("net").Resources, c.showStack("second").Resources)
		c.succeeds("state", "rm", "terraform_data.a")
		c.succeeds("import", "terraform_data.a", "imported")
		assert.Equal(t, "imported", c.showStack("second").Resources[0].ID)

		c.useBackend("cloud", `name = "net"`)
		c.succeeds("init")
		moveOut()
		c.succeeds("init")
		c.succeeds("state", "push", "moved.tfstate")
		c.succeeds("plan", "-detailed-exitcode")
	})
}

func TestWorkspacesAreTheStacksThatHaveTheTags(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		c := newFixture(t, engine).newCheckout("app", `output "name" { value = terraform.workspace }`)
		c.croft("stack", "add", "untagged", "--execution=local")
		c.useBackend("cloud", `tags = ["app"]`)
		c.typeIn("dev\n", 0, "init")

		c.succeeds("workspace", "new", "prod")
		assert.Equal(t, "dev * prod", c.succeeds("workspace", "list"))
		assert.Contains(t, c.succeeds("apply", "-auto-approve"), `name = "prod"`)
		c.croft("stack", "plan", "--all", "--exit-code")
		c.succeeds("workspace", "select", "dev")
		c.succeeds("workspace", "delete", "prod")
		assert.Equal(t, "* dev", c.succeeds("workspace", "list"))
	})
}

const remoteStateReader = `
data "terraform_remote_state" "net" {
  backend = "remote"
  config  = { hostname = %q, organization = "default", workspaces = { name = "net" } }
}
resource "terraform_data" "read" {
  input = data.terraform_remote_state.net.outputs
  provisioner "local-exec" { command = "echo password=${lookup(self.input, "password", "withheld")}; env" }
}
output "size" { value = data.terraform_remote_state.net.outputs.size }`

func TestAJobReadsTheOutputsOfAnotherStackFromItsSandbox(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newSandboxedFixture(t, engine)
		f.addStack("net", twoResourcesModule)
		f.stackJob("apply", "net", "--yes")
		f.addStack("app", fmt.Sprintf(remoteStateReader, f.newCheckout("unused", "").hostname()))

		assert.Contains(t, f.croft("stack", "apply", "app", "--yes"), "password=withheld")
		assert.Equal(t, "small\n", f.croft("stack", "output", "app", "size"))

		f.croft("stack", "set", "net", "--share-sensitive-with=app")
		plan := f.stackJob("plan", "app", "--replace=terraform_data.read")
		printed := f.croft("job", "show", plan) + f.croft("stack", "apply", "app", "--plan", plan, "--yes")
		assert.Contains(t, printed, "password=***")
		requireContainsNone(t, printed, "hunter2", "croftjob_")
		assert.Contains(t, f.croft("stack", "state", "pull", "app"), "hunter2-secret")
	})
}
