package jobs_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestTheExampleStackLivesAndGoes(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newSandboxedFixture(t, engine)
		output := f.croft("template", "push", "greeting", filepath.Join(parts.Root(), "examples/stack"), "--engine", engine)
		require.Equal(t, "greeting@1\n", output)
		require.Contains(t, f.croft("template", "show", "greeting", "--format=json"), `"default": "Hello"`)

		// Mistakes are refused before they become jobs, so the template's import is the only job.
		f.croft("stack", "add", "hello", "--template", "greeting")
		f.croftExits(1, "needs a value for names", "stack", "plan", "hello")
		f.croftExits(1, `no variable "name"; did you mean`, "stack", "set", "hello", "--var", "name=x")
		f.croftExits(1, `type list\(string\)`, "stack", "set", "hello", "--var", "names={a=1}")
		f.croft("stack", "set", "hello", "--var", `names=["Ada", "Alan"]`)
		f.croftExits(1, "--yes", "stack", "apply", "hello")
		list := croftJSON[struct{ Jobs []struct{} }](f, "job", "list")
		require.Len(t, list.Jobs, 1)

		// The first apply creates the resources.
		id := f.stackJob("apply", "hello", "--yes")
		job := f.showJob(id)
		require.Equal(t, 2, job.Changes.Add)
		require.Equal(t, 100, job.Percent)
		require.Regexp(t, `\+ terraform_data.card\["Ada"\] will be created`, f.croft("job", "show", id))

		// The second changes them.
		id = f.stackJob("apply", "hello", "--yes", "--var", "greeting=Hi")
		require.Contains(t, f.showJob(id).Diff, `~ input = "Hello, Ada!" -> "Hi, Ada!"`)
		require.Contains(t, f.croft("job", "show", id, "--plan-json"), `"resource_changes"`)
		require.Equal(t, `{"Ada":"Hi, Ada!","Alan":"Hi, Alan!"}`+"\n", f.croft("stack", "output", "hello", "cards"))
		require.Equal(t, []string{`terraform_data.card["Ada"]`, `terraform_data.card["Alan"]`}, f.resourceAddresses("hello"))

		// The flags --replace, --refresh-only and --target reach the engine.
		id = f.stackJob("plan", "hello", "--replace", `terraform_data.card["Ada"]`)
		require.Equal(t, changeCounts{Add: 1, Change: 0, Destroy: 1}, f.showJob(id).Changes)
		f.croft("stack", "plan", "hello", "--refresh-only", "--exit-code")
		f.croft("stack", "destroy", "hello", "--yes", "--target", `terraform_data.card["Ada"]`)
		require.Len(t, f.resourceAddresses("hello"), 1)

		// While the stack has a resource, nothing that it depends on can be removed.
		f.croftExits(1, "still has 1 resource", "stack", "remove", "hello")
		f.croftExits(1, "in use by stack hello", "template", "remove", "greeting")
		f.croftExits(1, "--destroy-stacks", "model", "remove", "default", "--yes")
		f.croftExits(1, "--destroy-stacks", "down", "--destroy", "--yes")

		// A saved plan that destroys needs a confirmation.
		destroyPlan := f.stackJob("plan", "hello", "--destroy")
		f.croftExits(1, "1 to destroy.*confirm it with --yes", "stack", "apply", "hello", "--plan", destroyPlan)
		require.Len(t, f.resourceAddresses("hello"), 1)
		f.croft("stack", "apply", "hello", "--plan", destroyPlan, "--yes")
		require.Equal(t, "destroyed", f.showStack("hello").Status)
		f.croft("stack", "remove", "hello")
		f.croft("template", "remove", "greeting")
	})
}

func TestAModulesFilesArriveWhole(t *testing.T) {
	f := newFixture(t, "tofu")

	// The module has a large file, a link to it, and an executable script that reports what it finds.
	large := make([]byte, 30<<20)
	_, _ = rand.Read(large) // It never fails.
	f.write("a/bin/run.sh", "#!/bin/sh\nsha256sum <link >$TEST_DIR/sum; readlink link >$TEST_DIR/link; find . -type f >$TEST_DIR/files\n")
	require.NoError(t, os.WriteFile(f.path("a/bin/big"), large, 0o644))
	require.NoError(t, os.Chmod(f.path("a/bin/run.sh"), 0o755))
	require.NoError(t, os.Symlink("bin/big", f.path("a/link")))

	// These files must be left out of the template.
	f.write("a/.terraformignore", "*.secret\n")
	for _, name := range []string{"a/x.secret", "a/bin/.git/HEAD", "a/bin/.terraform/left", "a/bin/old.tfstate"} {
		f.write(name, "x")
	}

	f.addStack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" { command = "./bin/run.sh" }
}`)
	f.croft("stack", "apply", "a", "--yes")
	require.Equal(t, fmt.Sprintf("%x  -\n", sha256.Sum256(large)), f.read("sum"))
	require.Equal(t, "bin/big\n", f.read("link"))
	requireContainsNone(t, f.read("files"), "x.secret", "HEAD", "left", "old.tfstate")

	// A module that cannot be parsed makes no new version.
	f.write("a/broken.tf", "\n\nresource {{\n")
	f.croftExits(1, `cannot import template a: broken.tf:3: `, "template", "push", "a", "a")
	latest := croftJSON[struct{ Version int }](f, "template", "show", "a")
	require.Equal(t, 1, latest.Version)
}

func TestDestroyingAStackThatWasNeverAppliedNeedsNoExecutor(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", `variable "unset" {}`, "--executor-tag", "site=nowhere")
	f.croft("stack", "destroy", "a", "--yes")
	f.croft("model", "remove", "default", "--yes", "--wait")
}
