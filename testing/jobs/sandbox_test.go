package jobs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// readFileModule is a module whose output is the content of the file at var.path.
const readFileModule = `variable "path" {}
output "content" { value = file(var.path) }`

func TestAJobCannotReadTheControllersFilesByDefault(t *testing.T) {
	f := newSandboxedFixture(t, "tofu")
	f.addStack("a", readFileModule)
	login := strings.TrimSpace(f.read("home/admin.login"))

	output := f.croftExits(1, "no file exists", "stack", "plan", "a", "--var", "path="+f.path("home/admin.login"))
	require.NotContains(t, output, login)
	f.croftExits(1, "no file exists", "stack", "plan", "a", "--var", "path="+f.path("home/controller/network.json"))
}

func TestAHomeThatIsALinkInAShownDirectoryWorksAndIsHidden(t *testing.T) {
	parts.Need(t, "bwrap")
	f := newStoppedFixture(t, "tofu")

	// The sandbox shows SSL_CERT_DIR to a job, so that directory can stand in for /usr.
	require.NoError(t, os.MkdirAll(f.path("shown/data"), 0o700))
	require.NoError(t, os.Symlink("data", f.path("shown/home")))
	f.env = append(f.env, "SSL_CERT_DIR="+f.path("shown"), "CROFT_HOME="+f.path("shown/home"))
	f.up()

	f.addStack("a", readFileModule)
	f.write("shown/note", "for all to see")
	output := f.croft("stack", "plan", "a", "--var", "path="+f.path("shown/note"))
	require.Contains(t, output, "for all to see")
	for _, name := range []string{"shown/home/admin.login", "shown/data/admin.login"} {
		f.croftExits(1, "no file exists", "stack", "plan", "a", "--var", "path="+f.path(name))
	}
}

func TestAnAbsolutePathIsTheSameInEverySandboxedJob(t *testing.T) {
	f := newSandboxedFixture(t, "tofu")
	f.write("a/note", "from the template\n")
	f.addStack("a", `resource "terraform_data" "r" {
  input = abspath("note")
  provisioner "local-exec" { command = "cat ${self.input}" }
}`)

	output := f.planAndApply("a")
	require.Contains(t, output, "r: from the template")
	f.croft("stack", "plan", "a", "--exit-code")
}

func TestAJobIsRefusedUntilASandboxCanBeMade(t *testing.T) {
	parts.Need(t, "bwrap")
	f := newFixture(t, "tofu", "--no-executor")

	// At first the executor's PATH has no bubblewrap.
	require.NoError(t, os.Mkdir(f.path("bin"), 0o755))
	f.env = append(f.env, "PATH="+f.path("bin"))
	f.startExecutor("lab", "--sandbox", "--tofu", f.enginePath())
	f.addStack("a", `resource "terraform_data" "r" {}`)
	f.croftExits(1, "install the package bubblewrap; or .*--sandbox=false", "stack", "apply", "a", "--yes")
	require.Contains(t, f.croft("executor", "list"), "broken")

	// This script says what bubblewrap says where the kernel allows no user namespace.
	f.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
	require.NoError(t, os.Chmod(f.path("bin/bwrap"), 0o755))
	f.croftExits(1, "No permissions to create new namespace.*bubblewrap.*--executor-sandbox=false", "stack", "apply", "a", "--yes")
	require.Equal(t, "new", f.showStack("a").Status)

	// With the real bubblewrap, the executor works without a restart.
	realBwrap, err := exec.LookPath("bwrap")
	require.NoError(t, err)
	require.NoError(t, os.Remove(f.path("bin/bwrap")))
	require.NoError(t, os.Symlink(realBwrap, f.path("bin/bwrap")))
	f.croft("stack", "apply", "a", "--yes")
}

func TestAStackThatWasAppliedWithoutASandboxWaitsForAnAdminsChoice(t *testing.T) {
	parts.Need(t, "bwrap")
	f := newFixture(t, "tofu")
	f.addStack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" { command = "touch $TEST_DIR/on-host" }
  provisioner "local-exec" {
    when    = destroy
    command = "rm -f $TEST_DIR/on-host"
  }
}`)
	f.croft("stack", "apply", "a", "--yes")

	// In a sandbox, the destroy would succeed and leave the file on the host.
	f.croft("down")
	f.up("--executor-sandbox")
	f.croftExits(1, "croft stack sandbox on a -m default; otherwise .*--executor-sandbox=false", "stack", "destroy", "a", "--yes")
	require.Len(t, f.resourceAddresses("a"), 1)

	// Once an admin has chosen, the job waits for an executor that has no sandbox.
	f.croft("stack", "sandbox", "off", "--undecided")
	id := f.stackJob("destroy", "a", "--yes", "--detach")
	poller.True(t, "the job says why it waits", func() bool {
		return strings.Contains(f.showJob(id).Message, "must run without a sandbox")
	})
	f.startExecutor("host")
	f.awaitJob(id, "succeeded")
	require.False(t, f.exists("on-host"), "the destroy has left the file on the host")
}

func TestTheExamplesThatTouchTheirHostFailInASandbox(t *testing.T) {
	f := newSandboxedFixture(t, "tofu")
	for _, example := range []string{"stack-machine", "clouds/local"} {
		name := filepath.Base(example)
		f.croft("template", "push", name, filepath.Join(parts.Root(), "examples", example))
		f.croft("stack", "add", name, "--template", name, "--var", "dir="+f.path("box"))
		f.croftExits(1, "Output: This template needs an executor with --sandbox=false", "stack", "apply", name, "--yes")
	}
}

func TestSecretsStayPutBehindTheSandbox(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "bwrap", "providers")
		f := newFixture(t, engine, "--no-executor")
		f.useMirror(packedMirror(t))
		lab := f.startExecutor("lab", "--sandbox")

		// Another stack's job runs on the same executor throughout.
		f.addStack("other", randomIDModule+`
resource "terraform_data" "r" {
  depends_on = [random_id.r]
  provisioner "local-exec" { command = "touch others-file; echo reached; sleep 600" }
}`)
		otherJob := f.startApply("other")
		f.awaitOutput("r: reached", "job", "logs", otherJob)

		// A job sees only its own files and variables, and cannot write to what jobs share.
		f.addStack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" {
    command = "find $TEST_DIR -type f; cat /proc/[0-9]*/environ | tr '\\0' '\\n'; touch $TEST_DIR/lab/cache/providers/x /usr/x; true"
  }
}`, "--env", "OWN=the-stacks-own")
		output := f.croft("stack", "apply", "a", "--yes")
		require.Regexp(t, `work/module/main.tf(?s:.*)OWN=the-stacks-own(?s:.*)providers/x': Read-only(?s:.*)/usr/x': Read-only`, output)
		requireContainsNone(t, output, "others-file", "order.json", "croft.db", "lab.token", "CROFT_TOKEN", "LEAK")

		// The state of a sandboxed job outlasts its executor too.
		lab.kill()
		f.startExecutor("lab", "--sandbox")
		f.awaitJob(otherJob, "failed")
		addresses := strings.Join(f.resourceAddresses("other"), " ")
		require.Regexp(t, "^random_id.r", addresses)
	})
}
