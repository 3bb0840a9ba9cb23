package template_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/croftworks/croft/core/template"
)

func inspect(engine template.EngineName, namesAndSources ...string) (template.Module, error) {
	files := fstest.MapFS{}
	for i := 0; i < len(namesAndSources); i += 2 {
		files["root/"+namesAndSources[i]] = &fstest.MapFile{Data: []byte(namesAndSources[i+1])}
	}
	return template.Inspect(files, "root", engine)
}

func TestVariablesAreReadAsTheEngineWould(t *testing.T) {
	files := []string{
		"a.tf", `variable "size" {
  type        = object({ n = number, unit = optional(string, "G") })
  default     = { n = "1" }
  description = "How much."
  validation {
    condition     = var.size.n > 0
    error_message = "No."
  }
}
variable "nothing" { default = null }`,
		"b.tf.json", `{"variable": {"key": {"type": "list(string)", "sensitive": true}, "raw": {"default": "${x}"}}}`,
		"c.tf", `variable "twin" { default = "tf" }`, "c.tofu", `variable "twin" { default = "tofu" }`,
		"a_override.tf", `variable "key" { description = "Overridden." }`,
		".hidden.tf", "{{{", "child/main.tf", "{{{", "x.auto.tfvars", `key = []`,
	}
	want := template.Module{TofuOnly: true, Preset: []string{"key"}, Parameters: []template.Parameter{
		{Name: "key", Type: "list(string)", Sensitive: true, Description: "Overridden."},
		{Name: "nothing", Default: []byte("null")},
		{Name: "raw", Default: []byte(`"${x}"`)},
		{Name: "size", Type: `object({ n = number, unit = optional(string, "G") })`, Default: []byte(`{"n":1,"unit":"G"}`), Description: "How much."},
		{Name: "twin", Default: []byte(`"tofu"`)},
	}}
	want.SecretPresets, want.SecretsKnown = template.Values{"key": []byte("[]")}, true
	for _, engine := range []template.EngineName{"", template.Terraform} {
		got, err := inspect(engine, files...)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%q: %v %s", engine, err, diff)
		}
		want.TofuOnly, want.Parameters[4].Default = false, []byte(`"tf"`)
	}
}

func TestAFaultInAModuleIsNamedByFileAndLine(t *testing.T) {
	for want, files := range map[string][]string{
		"root/a.tf:2: Argument":               {"a.tf", "\nresource {{"},
		"root/a.tf.json:3: ":                  {"a.tf.json", "{\n\"variable\":\n]"},
		"root/a.tf:1: Invalid type":           {"a.tf", `variable "v" { type = strng }`},
		"a.tf:1: the default of variable":     {"a.tf", "variable \"v\" { default = 1e99999999 }"},
		"a.tf:3: the default of variable":     {"a.tf", "variable \"v\" {\ntype = number\ndefault = \"x\"\n}"},
		"b.tf:1: variable \"v\" is already":   {"a.tf", `variable "v" {}`, "b.tf", `variable "v" {}`},
		"a.tf:2: Croft must be able to read":  {"a.tf", "terraform {\nencryption {}\n}"},
		"needs a default whose keys":          {"a.tf", `variable "croft_user_data" {}`},
		`needs the output "croft_machines"`:   {"a.tf", `variable "croft_user_data" { default = { web = "" } }`},
		"has no file that tofu or terraform":  {"README", ""},
		"a.tf:1: this is nested more than 20": {"a.tf", "locals { a = " + strings.Repeat("[", 1<<14)},
		"b.tf:1: this is nested more than 20": {"b.tf", "locals { a = " + strings.Repeat("!", 1<<14)},
	} {
		if _, err := inspect("", files...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestTypedValuesAreReadByTheirType(t *testing.T) {
	for _, c := range []struct{ kind, typed, want string }{
		{kind: "", typed: `[1]`, want: `"[1]"`}, {kind: "string", typed: `${x} "q"`, want: `"${x} \"q\""`}, {kind: "number", typed: "1.50", want: "1.5"}, {kind: "bool", typed: "true", want: "true"},
		{kind: "any", typed: "word", want: `"word"`}, {kind: "any", typed: "[1]", want: "[1]"}, {kind: "map(string)", typed: `{"a":"${x}"}`, want: `{"a":"${x}"}`}, {kind: "map(string)", typed: `{a = "b"}`, want: `{"a":"b"}`},
		{kind: "list", typed: "null", want: "null"}, {kind: "list(string)", typed: `["$${a}", "%%{b}"]`, want: `["${a}","%{b}"]`}, {kind: "list(string)", typed: `["a\/b"]`, want: `["a\/b"]`},
		{kind: "number", typed: "three", want: "needs a value of type number"}, {kind: "number", typed: "1e99999999", want: "out of range"}, {kind: "list(string)", typed: "a,b", want: "neither JSON nor"},
		{kind: "list(number)", typed: `["x"]`, want: "number is required"}, {kind: "object({a=string})", typed: "{}", want: `"a" is required`}, {kind: "string", typed: "\xff", want: "UTF-8"},
	} {
		p := template.Parameter{Name: "v", Type: c.kind}
		value, err := p.Read(c.typed)
		if err == nil {
			err = p.Check(value)
		}
		if (err == nil && string(value) != c.want) || (err != nil && (json.Valid([]byte(c.want)) || !strings.Contains(err.Error(), c.want))) {
			t.Errorf("%s %s: %s, %v", c.kind, c.typed, value, err)
		}
	}
}

func TestSecretsStayPutInErrorsAboutValues(t *testing.T) {
	p := template.Parameter{Name: "v", Type: "map(number)", Sensitive: true}
	_, readErr := p.Read("hunter2.x")
	if said := fmt.Sprint(readErr, p.Check([]byte(`{"hunter2": "x"}`))); strings.Contains(said, "hunter2") || strings.Count(said, "needs a value") != 2 {
		t.Error(said)
	}
}

func TestFilesOfVariablesAreReadAsPeopleSaveThem(t *testing.T) {
	want := template.Values{"a": []byte(`"x"`), "b": []byte(`[1]`)}
	for name, source := range map[string]string{
		"v.tfvars": "\ufeff# note\r\na = \"x\"\r\nb = [1]", "v.json": `{"a": "x", "b": [1]}`, "stdin": ` {"a": "x", "b": [1]}`,
	} {
		got, err := template.ParseValues(name, []byte(source))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
	if got, err := template.ParseValues("v.tfvars", []byte("a = <<END\r\nx\r\nEND\r\n")); string(got["a"]) != `"x\r\n"` {
		t.Errorf("a heredoc with CRLF is %s: %v", got["a"], err)
	}
	for _, source := range []string{"\na = var.b", "a = 1\na = 2", "\nvariable \"a\" {}"} {
		if _, err := template.ParseValues("v.tfvars", []byte(source)); err == nil || !strings.HasPrefix(err.Error(), "v.tfvars:2: ") {
			t.Errorf("%q: %v", source, err)
		}
	}
}

func FuzzParseValues(f *testing.F) {
	f.Add("a = { b = [1, \"${true}\", null] }\n")
	f.Add(`{"a": {"b": 1e3}}`)
	f.Fuzz(func(t *testing.T, source string) {
		values, _ := template.ParseValues("v", []byte(source))
		for name, value := range values {
			if !json.Valid(value) {
				t.Errorf("%s is %s", name, value)
			}
		}
	})
}
