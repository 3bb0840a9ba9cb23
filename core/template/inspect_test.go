package template_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

// sources are the contents of some files, by their paths.
type sources map[string]string

// below returns the files as a file system, inside a directory.
func (s sources) below(dir string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, source := range s {
		files[dir+name] = &fstest.MapFile{Data: []byte(source)}
	}
	return files
}

// inspect reads some files as the root module in the directory "root".
func inspect(engine template.EngineName, files sources) (template.Module, error) {
	return template.Inspect(files.below("root/"), "root", engine)
}

func mustInspect(t *testing.T, files sources) template.Module {
	t.Helper()
	module, err := inspect("", files)
	require.NoError(t, err)
	return module
}

func TestVariablesAreReadAsTheEngineWould(t *testing.T) {
	module := mustInspect(t, sources{
		"a.tf": `
variable "size" {
  type        = object({ n = number, unit = optional(string, "G") })
  default     = { n = "1" }
  description = "How much."
  validation {
    condition     = var.size.n > 0
    error_message = "No."
  }
}
variable "nothing" { default = null }`,
		"b.tf.json":     `{"variable": {"key": {"type": "list(string)", "sensitive": true}, "raw": {"default": "${x}"}}}`,
		"a_override.tf": `variable "key" { description = "Overridden." }`,
		"x.auto.tfvars": `key = []`,
		".hidden.tf":    "{{{",
		"dir.tf/a.tf":   "{{{",
	})

	assert.Equal(t, template.Module{
		Parameters: []template.Parameter{
			{Name: "key", Type: "list(string)", Sensitive: true, Description: "Overridden."},
			{Name: "nothing", Default: []byte("null")},
			{Name: "raw", Default: []byte(`"${x}"`)},
			{
				Name:        "size",
				Type:        `object({ n = number, unit = optional(string, "G") })`,
				Default:     []byte(`{"n":1,"unit":"G"}`),
				Description: "How much.",
			},
		},
		Preset:        []string{"key"},
		SecretPresets: template.Values{"key": []byte("[]")},
		SecretsKnown:  true,
	}, module)
}

func TestATofuFileHidesItsTwinFromAllButTerraform(t *testing.T) {
	files := sources{
		"a.tf":        `variable "a_tf" {}`,
		"a.tofu":      `variable "a_tofu" {}`,
		"a.tf.json":   `{"variable": {"a_tf_json": {}}}`,
		"b.tf.json":   `{"variable": {"b_tf_json": {}}}`,
		"b.tofu.json": `{"variable": {"b_tofu_json": {}}}`,
	}
	variablesByEngine := map[template.EngineName][]string{
		"":                 {"a_tf_json", "a_tofu", "b_tofu_json"},
		template.Tofu:      {"a_tf_json", "a_tofu", "b_tofu_json"},
		template.Terraform: {"a_tf", "a_tf_json", "b_tf_json"},
	}
	for engine, want := range variablesByEngine {
		module, err := inspect(engine, files)
		require.NoError(t, err)

		var names []string
		for _, parameter := range module.Parameters {
			names = append(names, parameter.Name)
		}
		assert.Equal(t, want, names, engine)
		assert.Equal(t, engine != template.Terraform, module.TofuOnly, engine)
	}
}

func TestAnOverrideIsKnownByItsName(t *testing.T) {
	for _, name := range []string{"override.tf", "dir/override.tofu.json", "a_override.tf.json"} {
		assert.True(t, template.IsOverride(name), name)
	}
	for _, name := range []string{"main.tf", "myoverride.tf", "override/main.tf"} {
		assert.False(t, template.IsOverride(name), name)
	}
}

func TestAModulesOwnBackendIsNoted(t *testing.T) {
	assert.Equal(t, "s3", mustInspect(t, sources{"a.tf": "terraform {\nbackend \"s3\" {}\n}"}).Backend)
	assert.Equal(t, "cloud", mustInspect(t, sources{"a.tf": "terraform {\ncloud {}\n}"}).Backend)
}

// declaring returns a module whose variable for machines has a default, and that has their output.
func declaring(defaultValue string) sources {
	return sources{"a.tf": `variable "croft_user_data" { default = ` + defaultValue + " }\n" + `output "croft_machines" {}`}
}

func manyMachines(count int) sources {
	var keys []string
	for i := range count {
		keys = append(keys, fmt.Sprintf(`m%d = ""`, i))
	}
	return declaring("{" + strings.Join(keys, ", ") + "}")
}

func TestTheKeysOfTheUserDataVariableDeclareMachines(t *testing.T) {
	module := mustInspect(t, declaring(`{ web = "", db = "" }`))
	assert.Equal(t, []string{"db", "web"}, module.Machines)

	_, err := module.Parameter(template.UserDataVariable)
	assert.EqualError(t, err, "variable croft_user_data is set by Croft")

	assert.Len(t, mustInspect(t, manyMachines(1000)).Machines, 1000)
	assert.Empty(t, mustInspect(t, sources{"a.tf": `variable "croft_user_data" { default = {} }`}).Machines)
}

func TestAFaultInAModuleIsNamedByFileAndLine(t *testing.T) {
	variable := func(body string) sources { return sources{"a.tf": "variable \"v\" {\n" + body + "\n}"} }
	filesByError := map[string]sources{
		"root/a.tf:2: Argument":                         {"a.tf": "\nresource {{"},
		"root/a.tf.json:3: ":                            {"a.tf.json": "{\n\"variable\":\n]"},
		"a.tf:1: Missing name for variable":             {"a.tf": "variable {}"},
		"a.tf:2: Invalid type":                          variable("type = strng"),
		"a.tf.json:1: type must be a string":            {"a.tf.json": `{"variable": {"v": {"type": []}}}`},
		"a.tf:2: description must be a string":          variable("description = null"),
		"a.tf:2: sensitive must be a bool":              variable(`sensitive = "very"`),
		"a.tf:2: Variables not allowed":                 variable("ephemeral = var.other"),
		"a.tf:2: Function calls not allowed":            variable("default = upper(1)"),
		"a number in it is out of range":                variable("default = 1e99999999"),
		`a.tf:3: the default of variable "v" does not`:  variable("type = number\ndefault = \"x\""),
		`a.tf:3: the default of variable "v": a number`: variable("type = number\ndefault = \"1e99999999\""),
		`b.tf:1: variable "v" is already declared at`:   {"a.tf": `variable "v" {}`, "b.tf": `variable "v" {}`},
		`override.tf:1: there is no variable "v"`:       {"override.tf": `variable "v" {}`},
		"a.tf:2: Croft must be able to read the state":  {"a.tf": "terraform {\nencryption {}\n}"},
		"a.tf:2: Missing type for backend":              {"a.tf": "terraform {\nbackend {}\n}"},
		"a.tf:1: croft_user_data needs a default":       {"a.tf": `variable "croft_user_data" {}`},
		"needs a default whose keys name the machines":  declaring(`["web"]`),
		`a.tf:1: "9" is not a valid machine name`:       declaring(`{ "9" = "" }`),
		"a.tf:1: a template declares at most 1000":      manyMachines(1001),
		`needs the output "croft_machines"`:             {"a.tf": `variable "croft_user_data" { default = { a = "" } }`},
		"a.auto.tfvars:1: ":                             {"a.tf": "", "a.auto.tfvars": "a ="},
		"has no file that tofu or terraform would read": {"README": ""},
		"the template has no directory root":            {},
	}
	for want, files := range filesByError {
		_, err := inspect("", files)
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileThatCouldOverflowTheParserIsRefused(t *testing.T) {
	local := func(expression string) sources { return sources{"a.tf": "locals { a = " + expression + " }"} }

	// The block is one level, and an operator nests only up to the end of its item.
	mustInspect(t, local(strings.Repeat("[", 1999)+strings.Repeat("]", 1999)))
	mustInspect(t, local("["+strings.Repeat("-1, [], ", 3000)+"]"))

	for _, files := range []sources{
		local(strings.Repeat("[", 2000)),
		local(strings.Repeat("!", 2000)),
		local(strings.Repeat("![]", 2000)),
		{"a.tf.json": strings.Repeat("[", 2001)},
	} {
		_, err := inspect("", files)
		assert.ErrorContains(t, err, ":1: this is nested more than 2000 deep")
	}

	_, err := inspect("", sources{"a.tf": strings.Repeat(" ", 4<<20+1)})
	assert.EqualError(t, err, "root/a.tf is larger than 4 MiB")
}

func TestOnlyTheDanglingLinkThatTheEnginesPassOverIsAccepted(t *testing.T) {
	inspectWithLink := func(name string) error {
		files := fstest.MapFS{"main.tf": {}, name: {Mode: fs.ModeSymlink, Data: []byte("gone")}}
		_, err := template.Inspect(files, ".", "")
		return err
	}
	assert.NoError(t, inspectWithLink("terraform.tfvars"))
	assert.NoError(t, inspectWithLink("terraform.tfvars.json"))
	assert.ErrorContains(t, inspectWithLink("a.auto.tfvars"), "is a link to a file that the template does not have")
	assert.ErrorIs(t, inspectWithLink("other.tf"), fs.ErrNotExist)
}

func TestALockFileTellsWhichEngineWroteIt(t *testing.T) {
	enginesByLockFile := map[string]template.EngineName{
		"":                                   "",
		`# Maintained by "terraform init".`:  template.Terraform,
		`provider "registry.terraform.io/a"`: template.Terraform,
		`provider "registry.opentofu.org/a"`: template.Tofu,
		"# Maintained by \"tofu init\".\n" + `provider "registry.terraform.io/a"`: template.Tofu,
	}
	for lockFile, want := range enginesByLockFile {
		module := mustInspect(t, sources{"a.tf": "", ".terraform.lock.hcl": lockFile})
		assert.Equal(t, want, module.LockEngine, lockFile)
	}
}
