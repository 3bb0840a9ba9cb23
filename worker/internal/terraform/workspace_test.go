package terraform

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestTerraform1100And1101GetTheEnvironmentsVariablesInTheFileToo(t *testing.T) {
	const given = `{"given":["by the stack"]}`
	const withEnvironment = `{"given":["by the stack"],"only":["a"]}`
	w := newTestWorkspace(t)
	w.Order.Variables = []byte(given)
	w.Order.Env = map[string]string{
		"TF_VAR_only":       `["a"]`,
		"TF_VAR_given":      `["b"]`,
		"TF_VAR_preset":     `["c"]`,
		"TF_VAR_undeclared": "d",
	}
	testfiles.Write(t, w.rootModulePath("terraform.tfvars"), "preset = []")
	testfiles.Write(t, w.rootModulePath("main.tf"), `
		variable "only" { type = list(string) }
		variable "given" { type = list(string) }
		variable "preset" { type = list(string) }`)

	for program, want := range map[Program]string{
		programOf(template.Terraform, "1.9.8"):  given,
		programOf(template.Terraform, "1.10.0"): withEnvironment,
		programOf(template.Terraform, "1.10.1"): withEnvironment,
		programOf(template.Terraform, "1.10.2"): given,
		programOf(template.Tofu, "1.10.0"):      given,
	} {
		got, err := w.variablesFor(program)
		require.NoError(t, err)
		assert.Equal(t, want, string(got), program)
	}
}

func TestAStepGetsTheVariablesOnlyIfItsEngineMayNeedThem(t *testing.T) {
	for program, want := range map[Program][]Step{
		programOf(template.Tofu, "1.7.9"):       {Plan},
		programOf(template.Tofu, "1.8.0"):       {Init, Plan, Show},
		programOf(template.Tofu, "1.10.9"):      {Init, Plan, Show},
		programOf(template.Tofu, "1.11.0"):      {Init, Plan, Show, Apply},
		programOf(template.Terraform, "1.9.8"):  {Plan},
		programOf(template.Terraform, "1.10.0"): {Plan, Apply},
	} {
		w := newTestWorkspace(t)
		var got []Step
		for _, step := range []Step{Init, Plan, Show, Apply} {
			if strings.Contains(strings.Join(w.stepArguments(program, step), " "), "-var-file=../croft.tfvars.json") {
				got = append(got, step)
			}
		}
		assert.Equal(t, want, got, program)
	}
}

func TestAPlansOptionsBecomeFlagsAndItsPathsAreRelative(t *testing.T) {
	const always = "-input=false -json -detailed-exitcode -var-file=../../croft.tfvars.json -out=../../plan"
	for flags, options := range map[string]job.Options{
		"":                           {},
		" -destroy":                  {Destroy: true},
		" -refresh-only":             {RefreshOnly: true},
		" -target=vm.a -target=vm.b": {Targets: []string{"vm.a", "vm.b"}},
		" -replace=vm.a":             {Replace: []string{"vm.a"}},
	} {
		w := &Workspace{Dir: "/job", Order: &job.Order{Source: template.Source{Workdir: "prod"}, Options: options}}
		assert.Equal(t, always+flags, strings.Join(w.stepArguments(Program{}, Plan), " "))
	}
}

func TestAnEngineInheritsOnlyTheListedVariables(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy")
	t.Setenv("CROFT_TOKEN", "the executor's")

	env := engineEnvironment("/home", map[string]string{"REGION": "north"})

	assert.Subset(t, env, []string{"HOME=/home", "HTTPS_PROXY=http://proxy", "REGION=north", "TF_INPUT=0"})
	assert.NotContains(t, env, "CROFT_TOKEN=the executor's")
}

func TestCroftsBackendOverrideSortsAfterTheTemplatesOverrides(t *testing.T) {
	w := newTestWorkspace(t)
	testfiles.Write(t, w.rootModulePath("zzz_override.tf"), "")

	require.NoError(t, w.overrideBackend())

	entries, err := os.ReadDir(w.rootModulePath())
	require.NoError(t, err)
	last, err := os.ReadFile(w.rootModulePath(entries[len(entries)-1].Name()))
	require.NoError(t, err)
	assert.Contains(t, string(last), `path = "../terraform.tfstate"`)
}

func TestOnlyTheWorkspacesStateFilePassesAsTheBackend(t *testing.T) {
	for settings, passes := range map[string]bool{
		`{"backend": {"type": "local", "config": {"path": "../terraform.tfstate"}}}`: true,
		`{"backend": {"type": "local", "config": {"path": "other.tfstate"}}}`:        false,
		`{"backend": {"type": "s3", "config": {"path": "../terraform.tfstate"}}}`:    false,
		`not JSON`: false,
	} {
		w := newTestWorkspace(t)
		testfiles.Write(t, w.rootModulePath(".terraform/terraform.tfstate"), settings)
		assert.Equal(t, passes, w.CheckBackend() == nil, settings)
	}
}

func TestTheRootModuleMustBeADirectoryOfTheTemplate(t *testing.T) {
	source := t.TempDir()
	testfiles.Write(t, filepath.Join(source, "prod/main.tf"), "")
	require.NoError(t, os.Symlink("prod", filepath.Join(source, "link")))
	packed, err := archive.Pack(source, 1<<20, func(string, fs.FileInfo) archive.Choice { return archive.Take })
	require.NoError(t, err)

	for workdir, accepted := range map[string]bool{".": true, "prod": true, "link": false, "missing": false} {
		w := &Workspace{Dir: t.TempDir(), Order: &job.Order{Source: template.Source{Archive: packed, Workdir: workdir}}}
		assert.Equal(t, accepted, w.Unpack() == nil, workdir)
	}
}

func TestASavedPlanHasWhatTheEngineWroteButNoStateOrProviders(t *testing.T) {
	w := newTestWorkspace(t)
	w.Order.Kind = job.Plan
	testfiles.Write(t, w.rootModulePath("main.tf"), "")
	testfiles.Write(t, w.rootModulePath("rewritten"), "")
	require.NoError(t, w.Prepare(programOf(template.Tofu, "1.9.0")))
	saved := []string{"module/.terraform.lock.hcl", "module/.terraform/modules/db/main.tf", "module/rewritten", "plan"}
	leftOut := []string{
		"home/history", "providers/a", "terraform.tfstate", "terraform.tfstate.backup", "workspaces/prod/state",
		"module/.terraform/providers/a", "module/.terraform/terraform.tfstate", "module/.terraform/modules/db/.git/HEAD",
	}
	for _, name := range append(leftOut, saved...) {
		testfiles.Write(t, w.workPath(name), "written by the engine")
	}

	packed, err := w.PackPlanFiles()

	require.NoError(t, err)
	unpacked := t.TempDir()
	require.NoError(t, archive.Unpack(packed, unpacked))
	assert.ElementsMatch(t, saved, regularFilesIn(t, unpacked))
}

func regularFilesIn(t *testing.T, dir string) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	require.NoError(t, err)
	return names
}

func TestAFileOverItsLimitIsNotRead(t *testing.T) {
	w := newTestWorkspace(t)
	testfiles.Write(t, w.workPath("file"), "four")

	content, err := w.readUntrustedFile(w.workPath("file"), 4)
	require.NoError(t, err)
	assert.Equal(t, "four", string(content))

	_, err = w.readUntrustedFile(w.workPath("file"), 3)
	assert.ErrorContains(t, err, "is not a file of at most")
}
