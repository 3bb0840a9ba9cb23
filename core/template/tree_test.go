package template_test

import (
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

const rootFile = "envs/prod/main.tf"

// inspectTree reads the root module envs/prod. The template also has a link to a deep directory.
func inspectTree(tree sources) (template.Module, error) {
	files := tree.below("")
	files["modules/linked"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../deep/down/there")}
	return template.Inspect(files, "envs/prod", "")
}

func calls(source string) string {
	return fmt.Sprintf("module \"m\" { source = %q }\n", source)
}

func requires(constraint string) string {
	return fmt.Sprintf("terraform { required_version = %q }\n", constraint)
}

func TestACallThatTheEngineCanResolveIsAccepted(t *testing.T) {
	treesByName := map[string]sources{
		"a circle":        {rootFile: calls("../../modules/net"), "modules/net/main.tf": calls("../../envs/prod")},
		"a remote module": {rootFile: calls("example.com/a/b/c")},
		"no constant":     {rootFile: `module "m" { source = var.where }`},
		"overridden":      {rootFile: calls("../../../x"), "envs/prod/override.tf": calls("example.com/a/b/c")},
		"through a link":  {rootFile: calls("../../modules/linked"), "deep/down/there/main.tf": calls("../../../envs")},
		"a broken module": {rootFile: calls("./net"), "envs/prod/net/main.tf": "{{{"},
	}
	for name, tree := range treesByName {
		_, err := inspectTree(tree)
		assert.NoError(t, err, name)
	}
}

func TestALocalModuleThatTheTemplateLacksIsRefused(t *testing.T) {
	callingNet := func(net string) sources { return sources{rootFile: calls("../../net"), "net/main.tf": net} }
	treesByError := map[string]sources{
		"name the root module with --workdir":               {rootFile: calls("../../../modules/net")},
		`envs/prod/main.tf:1: the module "./net" is not in`: {rootFile: calls("./net")},
		`net/main.tf:1: the module "../../x" is outside`:    callingNet(calls("../../x")),
		`net/main.tf:1: "new" is not a constraint`:          callingNet(requires("new")),
	}
	for want, tree := range treesByError {
		_, err := inspectTree(tree)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatLocalModulesRequireAndReadCountsForTheTemplate(t *testing.T) {
	module, err := inspectTree(sources{
		rootFile:                    calls("./net") + requires("= 1.0.0"),
		"envs/prod/override.tf":     requires(">= 1.6"),
		"envs/prod/net/main.tf":     requires("< 2") + `locals { name = "db-${terraform.workspace}" }`,
		"envs/prod/net/more.tf":     requires(">= 1.6"),
		"envs/prod/net/override.tf": "terraform {}",
	})
	require.NoError(t, err)

	assert.Equal(t, template.Constraint("< 2, >= 1.6"), module.RequiredVersion)
	assert.True(t, module.UsesWorkspace)
}

func TestOnlyAnExpressionReadsTheWorkspace(t *testing.T) {
	assert.True(t, template.ReadsWorkspace("a.tf", []byte("a = tofu.workspace")))
	assert.True(t, template.ReadsWorkspace("a.tf.json", []byte(`{"a": "${terraform.workspace}"}`)))
	assert.False(t, template.ReadsWorkspace("a.tf.json", []byte(`{"a": "workspace"}`)))
	assert.False(t, template.ReadsWorkspace("a.tf", []byte("# terraform.workspace\n"+`a = "terraform.workspace"`)))
	assert.False(t, template.ReadsWorkspace("a.tf", []byte("a = my_terraform.workspace\nb = terraform.workspaces")))
}
