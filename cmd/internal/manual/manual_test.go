package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/cmd/internal/commands"
	"github.com/croftworks/croft/testing/baseline"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	const docs = "../../../docs"
	pages, err := updatedPages(docs)
	require.NoError(t, err)

	for name, want := range pages {
		got, err := os.ReadFile(filepath.Join(docs, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(got), "%s is stale; run make generate", name)
	}
}

func TestOnlyTheTextBetweenTheMarksIsReplaced(t *testing.T) {
	dir := dirWithPages(t, "before\n"+beginMark+"stale text\n"+endMark+"after\n")

	require.NoError(t, run([]string{"docs", dir}))

	page, err := os.ReadFile(filepath.Join(dir, "reference/model-config.md"))
	require.NoError(t, err)
	assert.Equal(t, "before\n"+beginMark+"\n"+configTable()+endMark+"after\n", string(page))
}

func TestPageWithoutBothMarksIsRefused(t *testing.T) {
	for _, page := range []string{"", beginMark, endMark, endMark + beginMark} {
		assert.ErrorContains(t, run([]string{"docs", dirWithPages(t, page)}), "lacks its marks")
	}
}

// dirWithPages returns a directory in which each generated page has the given text.
func dirWithPages(t *testing.T, text string) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "reference"), 0o755))
	for _, name := range []string{"reference/commands.md", "reference/model-config.md"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// The hidden commands count too, since the agents of one release run those of another.
func TestCommandsKeepWorking(t *testing.T) {
	baseline.Check(t, "commands", commandFacts(commands.Tree()))
}

// commandFacts returns a line for each thing that a script could rely on, in a command and in all
// the commands below it.
func commandFacts(command *cobra.Command) []string {
	path := command.CommandPath()

	var facts []string
	for count := range 4 {
		args := slices.Repeat([]string{"1"}, count)
		if command.ValidateArgs(args) == nil {
			facts = append(facts, fmt.Sprintf("%s takes %d", path, count))
		}
	}

	var required []string
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		facts = append(facts, fmt.Sprintf("%s --%s %s default %q", path, flag.Name, flag.Value.Type(), flag.DefValue))
		if flag.Shorthand != "" {
			facts = append(facts, fmt.Sprintf("%s --%s is -%s", path, flag.Name, flag.Shorthand))
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, "--"+flag.Name)
		}
	})
	facts = append(facts, fmt.Sprintf("%s requires [%s]", path, strings.Join(required, " ")))

	for _, subcommand := range command.Commands() {
		facts = append(facts, commandFacts(subcommand)...)
	}
	return facts
}
