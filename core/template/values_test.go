package template_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

func TestFilesOfVariablesAreReadAsPeopleSaveThem(t *testing.T) {
	files := sources{
		"v.tfvars": "\ufeff# note\r\na = \"x\"\r\nb = [1]",
		"v.json":   `{"a": "x", "b": [1]}`,
		"stdin":    ` {"a": "x", "b": [1]}`,
	}
	for name, source := range files {
		values, err := template.ParseValues(name, []byte(source))
		require.NoError(t, err, name)
		assert.Equal(t, template.Values{"a": []byte(`"x"`), "b": []byte(`[1]`)}, values, name)
	}
}

func TestAHeredocKeepsItsLineEndings(t *testing.T) {
	values, err := template.ParseValues("v.tfvars", []byte("a = <<END\r\nx\r\nEND\r\n"))
	require.NoError(t, err)
	assert.Equal(t, `"x\r\n"`, string(values["a"]))
}

func TestAFaultInAFileOfVariablesIsNamedByItsLine(t *testing.T) {
	for _, source := range []string{"\na = var.b", "a = 1\na = 2", "\nvariable \"a\" {}", "\na = 1e99999999"} {
		_, err := template.ParseValues("v.tfvars", []byte(source))
		assert.ErrorContains(t, err, "v.tfvars:2: ", source)
	}

	_, err := template.ParseValues("v.tfvars", []byte("\xff"))
	assert.ErrorContains(t, err, "v.tfvars: the file is not text")
}

func FuzzParseValues(f *testing.F) {
	f.Add("a = { b = [1, \"${true}\", null] }\n")
	f.Add(`{"a": {"b": 1e3}}`)
	f.Fuzz(func(t *testing.T, source string) {
		values, _ := template.ParseValues("v", []byte(source))
		for name, value := range values {
			assert.True(t, json.Valid(value), "%s is %s", name, value)
		}
	})
}
