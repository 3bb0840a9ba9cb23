package inventory_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
)

func TestSecretsAreReadAsTheyWereTyped(t *testing.T) {
	for file, want := range map[string]map[string]string{
		"":                            {},
		"\ufeff# mine\r\n\r\nA=1\r\n": {"A": "1"},
		"  export  A = 1 ":            {"A": "1"},
		"A=a=b#c$HOME # note":         {"A": "a=b#c$HOME"},
		"A=1\t# note # more":          {"A": "1"},
		"A= # note\nB=":               {"A": "", "B": ""},
		`A = "x \"y\" \n" # note`:     {"A": `x "y" \n`},
		`A="\\\$"`:                    {"A": `\$`},
		`A='\$ " \'`:                  {"A": `\$ " \`},
		"A=''\nB='one\n# two'\nC=3":   {"A": "", "B": "one\n# two", "C": "3"},
	} {
		got, err := inventory.ParseSecrets("f", []byte(file))
		require.NoError(t, err, file)
		assert.Equal(t, want, map[string]string(got), file)
	}
}

func TestAnErrorNamesTheLineAndRepeatsNoSecret(t *testing.T) {
	for file, want := range map[string]string{
		"A=1\nhunter2":         "f:2: the line is not KEY=VALUE",
		"hunter 2=x":           "f:1: the line is not KEY=VALUE",
		"A='hunter2":           "f:1: the value of A has no closing quote",
		`A="hunter2\`:          "f:1: the value of A has no closing quote",
		"A='1\n'\n\nA=hunter2": "f:4: key A is given twice",
		"A='x'hunter2":         "f:1: the value of A goes on after its closing quote",
	} {
		_, err := inventory.ParseSecrets("f", []byte(file))
		assert.EqualError(t, err, want)
	}
}

func TestPrintedSecretsShowNoValue(t *testing.T) {
	holder := struct{ Secrets model.Secrets }{Secrets: model.Secrets{"A": "hunter2"}}
	assert.NotContains(t, fmt.Sprintf("%v %#[1]v", holder), "hunter2")
}
