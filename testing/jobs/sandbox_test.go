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

func TestAJobCannotReadTheControllersFilesByDefault(t *testing.T) {
	s := newSandboxedSite(t, "tofu")
	s.stack("a", `variable "path" {}
output "content" { value = file(var.path) }`)
	login := s.read("home/admin.login")
	said := s.fails(1, "no file exists", "stack", "plan", "a", "--var", "path="+s.path("home/admin.login"))
	lacks(t, said, strings.TrimSpace(login))
	s.fails(1, "no file exists", "stack", "plan", "a", "--var", "path="+s.path("home/controller/network.json"))
}

// SSL_CERT_DIR stands in for /usr, which the sandbox shows too.
func TestAHomeThatIsALinkInAShownDirectoryWorksAndIsHidden(t *testing.T) {
	parts.Need(t, "tofu", "bwrap")
	t.Parallel()
	s := &site{t: t, dir: t.TempDir(), engine: "tofu"}
	s.useMirror("")
	require.NoError(t, os.MkdirAll(s.path("shown/data"), 0o700))
	require.NoError(t, os.Symlink("data", s.path("shown/home")))
	s.env = append(s.env, "SSL_CERT_DIR="+s.path("shown"), "CROFT_HOME="+s.path("shown/home"))
	t.Cleanup(s.cleanUp)
	s.up()

	s.stack("a", `variable "path" {}
output "content" { value = file(var.path) }`)
	s.write("shown/note", "for all to see")
	matches(t, s.croft("stack", "plan", "a", "--var", "path="+s.path("shown/note")), "for all to see")
	for _, path := range []string{"shown/home/admin.login", "shown/data/admin.login"} {
		s.fails(1, "no file exists", "stack", "plan", "a", "--var", "path="+s.path(path))
	}
}

func TestAnAbsolutePathIsTheSameInEverySandboxedJob(t *testing.T) {
	s := newSandboxedSite(t, "tofu")
	s.write("a/note", "from the template\n")
	s.stack("a", `resource "terraform_data" "r" {
  input = abspath("note")
  provisioner "local-exec" { command = "cat ${self.input}" }
}`)
	matches(t, s.croft("stack", "apply", "a", "--plan", s.queue("plan", "a")), "r: from the template")
	s.croft("stack", "plan", "a", "--exit-code")
}

func TestAJobIsRefusedUntilASandboxCanBeMade(t *testing.T) {
	parts.Need(t, "bwrap")
	s := newSite(t, "tofu", "--no-executor")
	engine, err := parts.Engine("tofu")
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(s.path("bin"), 0o755))
	s.env = append(s.env, "PATH="+s.path("bin"))
	s.executor("lab", "--sandbox", "--tofu", engine)
	s.stack("a", `resource "terraform_data" "r" {}`)
	s.fails(1, "install the package bubblewrap; or .*--sandbox=false", "stack", "apply", "a", "--yes")
	matches(t, s.croft("executor", "list"), "broken")

	// This is what bubblewrap says where the kernel allows no user namespace.
	s.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
	require.NoError(t, os.Chmod(s.path("bin/bwrap"), 0o755))
	s.fails(1, "No permissions to create new namespace.*bubblewrap.*--executor-sandbox=false", "stack", "apply", "a", "--yes")
	equal(t, s.show("a").Status, "new")

	installed, err := exec.LookPath("bwrap")
	require.NoError(t, err)
	require.NoError(t, os.Remove(s.path("bin/bwrap")))
	require.NoError(t, os.Symlink(installed, s.path("bin/bwrap")))
	s.croft("stack", "apply", "a", "--yes")
}

func TestAStackThatWasAppliedWithoutASandboxWaitsForAnAdminsChoice(t *testing.T) {
	parts.Need(t, "bwrap")
	s := newSite(t, "tofu")
	s.stack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" { command = "touch $SITE/on-host" }
  provisioner "local-exec" {
    when    = destroy
    command = "rm -f $SITE/on-host"
  }
}`)
	s.croft("stack", "apply", "a", "--yes")
	s.croft("down")
	s.up("--executor-sandbox")
	s.fails(1, "croft stack sandbox on a -m default; otherwise .*--executor-sandbox=false", "stack", "destroy", "a", "--yes")
	equal(t, len(s.resources("a")), 1)

	s.croft("stack", "sandbox", "off", "--undecided")
	id := s.queue("destroy", "a", "--yes", "--detach")
	eventually(t, "the job says why it waits", func() bool { return strings.Contains(s.job(id).Message, "must run without a sandbox") })
	s.executor("host")
	s.awaitJob(id, "succeeded")
	equal(t, s.has("on-host"), false)
}

func TestTheExamplesThatTouchTheirHostFailInASandbox(t *testing.T) {
	s := newSandboxedSite(t, "tofu")
	for _, example := range []string{"stack-machine", "clouds/local"} {
		name := filepath.Base(example)
		s.croft("template", "push", name, filepath.Join(parts.Root(), "examples", example))
		s.croft("stack", "add", name, "--template", name, "--var", "dir="+s.path("box"))
		s.fails(1, "Output: This template needs an executor with --sandbox=false", "stack", "apply", name, "--yes")
	}
}

func TestTheControllerRemembersItsFlags(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor", "--executor-concurrency=7", "--executor-kinds=import,plan", "--advertise=localhost")
	executors := func() string { return s.croft("executor", "list") }
	s.croft("up", "--no-executor", "--executor-kinds=import,plan", "--log-format=text")
	s.fails(1, "to start it with --executor-concurrency=2, first stop it", "up", "--no-executor", "--executor-concurrency=2")

	s.croft("down")
	s.croft("up")
	s.write("a/main.tf", chain(""))
	s.fails(4, "no executor is connected", "template", "push", "a", "a", "--timeout=0s")
	s.croft("up", "--no-executor")

	s.croft("down")
	s.write("tofu", "#!/bin/sh\n")
	require.NoError(t, os.Chmod(s.path("tofu"), 0o755))
	s.croft("up", "--no-executor=false", "--executor-terraform=tofu", "--advertise=none")
	eventually(t, "the executor is back", func() bool { return strings.Contains(executors(), "built-in/") })
	matches(t, executors(), `/7 +- +import,plan .* no\n`)
	lacks(t, s.read("home/controller/network.json"), "localhost")

	s.croft("down")
	require.NoError(t, os.Remove(s.path("tofu")))
	s.fails(1, "the controller remembers .*--executor-terraform", "up")
	s.croft("up", "--executor-terraform=", "--executor-concurrency=4")
	lacks(t, s.read("home/controller/flags.json"), "terraform", "concurrency", "no-executor")
}
