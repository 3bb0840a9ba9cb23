package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMistakeInTheCommandLineNeedsNoController(t *testing.T) {
	useNewHome(t)
	for commandLine, want := range map[string]string{
		"machin":                      `unknown command "machin"; did you mean "machine"?`,
		"pool scale web":              "an argument is missing from: croft pool scale NAME COUNT",
		"pool scale web 1 2":          `"2" is one argument too many for: croft pool scale NAME COUNT`,
		"machine remove 1 1/":         `"1/"`,
		"job show seven":              `"seven"`,
		"token create ada":            `required flag(s) "role" not set`,
		"status --format xml":         "choose from table, json, yaml",
		"status --pool= --status off": "--pool and --status cannot be empty",
		"status --pool web --status=": "--pool and --status cannot be empty",
		"exec 1 ls -l":                "the command's own flags go after --",
		"exec 1 2 -- ls":              "name one machine or one pool before --",
		"down --force":                "--force and --destroy-stacks go with --destroy",
		"agent starrt":                `did you mean "start"?`,
	} {
		assertFails(t, commandLine, exitUsage, want)
	}
}

func TestSecretOnTheCommandLineIsNotRepeated(t *testing.T) {
	useNewHome(t)
	got := run(t, "credential set lab KEY=hunter2")

	assert.Equal(t, exitUsage, got.code)
	assert.NotContains(t, got.stderr, "hunter2")
}

func TestExecHasItsOwnCodeForAFailureToConnect(t *testing.T) {
	useNewHome(t)
	assertFails(t, "status", exitFailure, "no controller is running")
	assertFails(t, "exec 1 -- true", exitExecFailure, "no controller is running")
}

func TestPairIsSplitAtItsFirstEqualsSign(t *testing.T) {
	pairs, err := parsePairs([]string{"a=1", "b=", "c=x=y"})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "1", "b": "", "c": "x=y"}, pairs)
}

func TestBadPairIsWrongUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`"a" is not KEY=VALUE`:  {"a"},
		`"=1" is not KEY=VALUE`: {"=1"},
		`"a" is given twice`:    {"a=1", "a=1"},
	} {
		_, err := parsePairs(args)
		assert.EqualError(t, err, want)
		assert.ErrorIs(t, err, errUsage)
	}
}
