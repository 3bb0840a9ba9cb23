package enlist_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

func TestFactsAreFoundAmongWhateverALoginPrints(t *testing.T) {
	facts, err := enlist.ParseFacts("Welcome!\r\ncores 99\ncroft-uname Linux aarch64\r\n" +
		"croft-cores 4\ncroft-mem 2098175\ncroft-disk \ncroft-root\n")

	require.NoError(t, err)
	assert.Equal(t, enlist.Facts{
		Platform: launch.Platform{OS: "linux", Arch: "arm64"},
		Cores:    4,
		Mem:      2048,
		Root:     true,
	}, facts)
}

func TestFactsAreFoundAfterALoginThatDoesNotEndItsLine(t *testing.T) {
	for _, script := range []string{enlist.List(), enlist.FactsScript()} {
		output, _ := newTestHost(t).run("printf 'Welcome'\n" + script)
		_, err := enlist.ParseFacts(output)
		assert.NoError(t, err)
	}
}

func TestOutputThatCannotBeTrustedIsRefused(t *testing.T) {
	errorsByOutput := map[string]string{
		"This account is\nnot available.\n":            "no POSIX shell; it said: This account is not available.",
		"croft-uname Linux x86_64\ncroft-claim {\n":    "cannot read /var/lib/croft.claim",
		"croft-uname Linux x86_64\ncroft-claim null\n": "cannot read /var/lib/croft.claim",
	}
	for output, want := range errorsByOutput {
		_, err := enlist.ParseFacts(output)
		assert.ErrorContains(t, err, want)
	}
}

func TestTakenSaysWhoHasTheHostAndHowToFreeIt(t *testing.T) {
	claim := instance.Tags{instance.TagMachine: "3", instance.TagModel: "m"}

	assert.NoError(t, enlist.Facts{}.Taken())
	assert.ErrorContains(t, enlist.Facts{Claim: claim}.Taken(), "sudo rm -rf /var/lib/croft /var/lib/croft.claim")
	assert.ErrorContains(t, enlist.Facts{Claim: claim, Installed: true}.Taken(), "as machine 3 of the model m")
	assert.ErrorContains(t, enlist.Facts{Occupied: true}.Taken(), "it has an agent in /var/lib/croft")
}

func TestLastLinesKeepsAtMostThree(t *testing.T) {
	assert.Equal(t, "a; b; c", enlist.LastLines("a\nb\nc\n"))
	assert.Equal(t, "b; c; d", enlist.LastLines("a\nb\nc\nd\n\n"))
}
