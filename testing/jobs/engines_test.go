package jobs_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestAStackFromTerraformStaysWithTerraform(t *testing.T) {
	parts.Need(t, "tofu", "providers")
	f := newSandboxedFixture(t, "terraform")

	// Unlike addStack, this names no engine, and so leaves the choice to Croft.
	addStackForAnyEngine := func(name, module string) {
		f.write(name+"/main.tf", module)
		f.croft("template", "push", name, name)
		f.croft("stack", "add", name, "--template", name)
	}
	engineOfPlan := func(stack string) string {
		plan := f.stackJob("plan", stack)
		return f.showJob(plan).Engine.Name
	}

	// A lock file that Terraform wrote chooses Terraform.
	f.write("locked/main.tf", randomIDModule)
	f.runEngine("locked", "init")
	f.runEngine("locked", "apply", "-auto-approve")
	addStackForAnyEngine("locked", randomIDModule)
	require.Equal(t, "terraform", engineOfPlan("locked"))

	// A state that Terraform wrote does so too.
	addStackForAnyEngine("unlocked", randomIDModule)
	require.Equal(t, "tofu", engineOfPlan("unlocked"))
	f.croft("stack", "state", "push", "unlocked", "locked/terraform.tfstate")
	require.Equal(t, "terraform", engineOfPlan("unlocked"))

	// So does a required version that only Terraform meets.
	addStackForAnyEngine("recent", `terraform { required_version = ">= 1.14" }`)
	require.Equal(t, "terraform", engineOfPlan("recent"))
	f.croftExits(1, `required_version is ">= 1.14", which tofu 1.9.0 does not meet`,
		"template", "push", "recent", "recent", "--engine=tofu", "--engine-version=1.9.0")
}

func TestAnEngineThatIsMissingIsDownloadedOnce(t *testing.T) {
	f := newFixture(t, "tofu", "--no-executor")
	wrapperScript := "#!/bin/sh\nexec " + f.enginePath() + ` "$@"` + "\n"
	mirror := parts.ServeEngine(t, "tofu", "1.10.99", wrapperScript)
	f.write("key.asc", string(mirror.Key))
	f.startExecutor("lab", "--no-download=false", "--tofu-mirror", mirror.URL, "--signing-key", "key.asc")

	f.write("a/main.tf", chainModule(""))
	f.croft("template", "push", "a", "a", "--engine=tofu", "--engine-version=1.10.99")
	f.croft("stack", "add", "a", "--template", "a")
	require.Regexp(t, "downloading tofu 1.10.99, because .* is tofu 1", f.croft("stack", "plan", "a"))
	require.NotContains(t, f.croft("stack", "plan", "a"), "downloading")
}

func TestTenStacksShareAColdCacheWhichHeals(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine, "--no-executor")
		mirror := packedMirror(t)
		f.useMirror(mirror)

		// An executor runs only for the import. So all ten applies are queued before any begins.
		importer := f.startExecutor("one", "--cache-dir", f.path("cache"))
		f.addStack("s0", randomIDModule)
		importer.kill()
		jobIDs := []string{f.startApply("s0")}
		for i := 1; i < 10; i++ {
			stack := fmt.Sprint("s", i)
			f.croft("stack", "add", stack, "--template", "s0")
			jobIDs = append(jobIDs, f.startApply(stack))
		}
		for _, name := range []string{"one", "two"} {
			f.startExecutor(name, "--concurrency=5", "--cache-dir", f.path("cache"))
		}
		for _, id := range jobIDs {
			f.awaitJob(id, "succeeded")
		}
		cached := f.glob("cache/providers/*/*/*/*/*/terraform-provider-*")
		require.Len(t, cached, 1)
		provider := cached[0]

		// The next job replaces a damaged provider, and later jobs use the new one.
		require.NoError(t, os.Truncate(provider, 1000))
		require.Regexp(t, "the cached provider .* is damaged", f.croft("stack", "plan", "s0", "--exit-code"))
		output := f.planAndApply("s0")
		requireContainsNone(t, output, "damaged", "Installing")
		require.Contains(t, output, "from the shared cache")

		// A lock file from another platform does not cause the cached provider to be written again.
		f.write("b/.terraform.lock.hcl", zipOnlyLockFile(t, mirror))
		before, err := os.Stat(provider)
		require.NoError(t, err)
		f.addStack("b", randomIDModule)
		f.planAndApply("b")
		after, err := os.Stat(provider)
		require.NoError(t, err)
		require.WithinDuration(t, before.ModTime(), after.ModTime(), 0)
	})
}

// zipOnlyLockFile returns a lock file for the provider of a packed mirror. Like one that was written
// on another platform, it has the hash of the zip file, and none of the unpacked provider.
func zipOnlyLockFile(t *testing.T, mirror string) string {
	zips, err := filepath.Glob(filepath.Join(mirror, "*/*/*/*.zip"))
	require.NoError(t, err)
	content, err := os.ReadFile(zips[0])
	require.NoError(t, err)

	// The name has the form terraform-provider-random_VERSION_OS_ARCH.zip.
	version := strings.Split(filepath.Base(zips[0]), "_")[1]
	return fmt.Sprintf(`provider "registry.terraform.io/hashicorp/random" {
  version = %q
  hashes = ["zh:%x"]
}
`, version, sha256.Sum256(content))
}
