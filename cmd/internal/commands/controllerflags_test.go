package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/cmd/internal/home"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/testing/testfiles"
)

func parseControllerFlags(t *testing.T, commandLine string) *controllerFlags {
	t.Setenv(databaseVariable, "")
	command := &cobra.Command{}
	flags := addControllerFlags(command)
	require.NoError(t, command.ParseFlags(strings.Fields(commandLine)))
	return flags
}

func TestFlagsArePassedOnWithAbsolutePathsAndWithoutTheDatabase(t *testing.T) {
	t.Chdir("/")
	flags := parseControllerFlags(t, "--advertise a --advertise b --tls-cert c.pem --tls-key k.pem "+
		"--executor-tofu bin/tofu --executor-kinds plan,apply --database postgres://user:secret@db.invalid/croft")

	config, err := flags.config()

	require.NoError(t, err)
	assert.Equal(t, []job.Kind{job.Plan, job.Apply}, config.Executor.Kinds)
	assert.Equal(t, []string{
		"--advertise=a", "--advertise=b", "--tls-cert=/c.pem", "--tls-key=/k.pem",
		"--executor-kinds=plan", "--executor-kinds=apply", "--executor-tofu=/bin/tofu",
	}, flags.arguments())
}

func TestNoneIsNoPathAndNoExecutorHasNoSettings(t *testing.T) {
	config, err := parseControllerFlags(t, "--tls-cert none --no-executor").config()

	require.NoError(t, err)
	assert.Equal(t, "none", config.Network.TLSCert)
	assert.Nil(t, config.Executor)
}

func TestSigningKeyIsReadFromItsFile(t *testing.T) {
	dir := t.TempDir()
	path := testfiles.Write(t, filepath.Join(dir, "key.asc"), "the key")

	config, err := parseControllerFlags(t, "--executor-no-download --executor-signing-key "+path).config()
	require.NoError(t, err)
	assert.Equal(t, "the key", string(config.Executor.SigningKey))
	assert.False(t, config.Executor.Download)

	_, err = parseControllerFlags(t, "--executor-signing-key "+filepath.Join(dir, "missing")).config()
	assert.ErrorContains(t, err, "cannot read the signing key")
}

func TestBadControllerFlagIsWrongUsage(t *testing.T) {
	for _, commandLine := range []string{"--listen nonsense", "--executor-concurrency 0", "--database mysql://db.invalid"} {
		_, err := parseControllerFlags(t, commandLine).config()
		assert.ErrorIs(t, err, errUsage, commandLine)
	}
}

func TestDatabaseFlagWinsAndTheVariableIsAlwaysTakenAway(t *testing.T) {
	const fromFlag, fromVariable = "postgres://flag.invalid/croft", "postgres://variable.invalid/croft"
	for flag, want := range map[string]string{fromFlag: fromFlag, "": fromVariable} {
		t.Setenv(databaseVariable, fromVariable+"\n")

		database, err := takeDatabase(flag)

		require.NoError(t, err)
		assert.EqualValues(t, want, database)
		assert.Empty(t, os.Getenv(databaseVariable))
	}
}

func TestOnlyFlagsThatDifferFromTheirDefaultsAreRemembered(t *testing.T) {
	flags := parseControllerFlags(t, "--executor-kinds plan,apply --no-executor=false --log-format text --executor-debug")

	want := home.Flags{"executor-kinds": {"plan", "apply"}, "executor-debug": {"true"}}
	assert.Equal(t, want, flagsToRemember(flags.optionSet))
}

func TestRememberedFlagsFillInOnlyThoseThatWereNotGiven(t *testing.T) {
	flags := parseControllerFlags(t, "--no-executor=false")
	remembered := home.Flags{
		"no-executor":    {"true"},
		"executor-kinds": {"plan", "apply"},
		"log-format":     {"json"},
		"from-later":     {"1"},
	}

	restored, err := restoreFlags(flags.optionSet, remembered)

	require.NoError(t, err)
	assert.Equal(t, []string{"--executor-kinds", "--log-format"}, restored)
	want := home.Flags{"executor-kinds": {"plan", "apply"}, "log-format": {"json"}}
	assert.Equal(t, want, flagsToRemember(flags.optionSet))
}

func TestUselessRememberedValueNamesItsFlag(t *testing.T) {
	_, err := restoreFlags(parseControllerFlags(t, "").optionSet, home.Flags{"executor-concurrency": {"many"}})
	assert.ErrorContains(t, err, "the value that is remembered for --executor-concurrency is of no use")
}

func TestFailedStartMentionsRestoredFlagsAndKeepsItsKind(t *testing.T) {
	cause := asUsageError(errors.New("cause"))
	assert.EqualError(t, mentionRestoredFlags(cause, nil), "cause")

	err := mentionRestoredFlags(cause, []string{"--a", "--b"})

	assert.ErrorContains(t, err, "cause; the controller remembers --a, --b,")
	assert.ErrorIs(t, err, errUsage)
}

func TestOnlyGivenFlagsCanDifferFromTheRememberedOnes(t *testing.T) {
	remembered := home.Flags{"no-executor": {"true"}, "log-format": {"json"}}
	for commandLine, want := range map[string][]string{
		"":                                     nil,
		"--no-executor --executor-debug=false": nil,
		"--no-executor=false":                  {"--no-executor=false"},
		"--executor-kinds plan,apply":          {"--executor-kinds=plan,apply"},
	} {
		flags := parseControllerFlags(t, commandLine)
		assert.Equal(t, want, flagsUnlikeRemembered(flags.optionSet, remembered), commandLine)
	}
}
