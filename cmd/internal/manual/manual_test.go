package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/cmd/internal/commands"
	"github.com/croftworks/croft/testing/baseline"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	const docs = "../../../docs"
	generated, err := pages(docs)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range generated {
		got, _ := os.ReadFile(filepath.Join(docs, name)) // it has just been read
		if diff := cmp.Diff(string(got), want); diff != "" {
			t.Errorf("%s is stale; run make generate:\n%s", name, diff)
		}
	}
}

// The hidden commands count too: one release runs those of another.
func TestCommandsKeepWorking(t *testing.T) {
	var facts []string
	var describe func(*cobra.Command)
	describe = func(c *cobra.Command) {
		for n := range 4 {
			if c.ValidateArgs(slices.Repeat([]string{"1"}, n)) == nil {
				facts = append(facts, fmt.Sprintf("%s takes %d", c.CommandPath(), n))
			}
		}
		var required []string
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			facts = append(facts, fmt.Sprintf("%s --%s %s default %q", c.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				facts = append(facts, fmt.Sprintf("%s --%s is -%s", c.CommandPath(), f.Name, f.Shorthand))
			}
			if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
				required = append(required, "--"+f.Name)
			}
		})
		facts = append(facts, fmt.Sprintf("%s requires [%s]", c.CommandPath(), strings.Join(required, " ")))
		for _, below := range c.Commands() {
			describe(below)
		}
	}
	describe(commands.Tree())
	baseline.Check(t, "commands", facts)
}
