package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/cmd/internal/commands"
	"github.com/croftworks/croft/core/config"
)

// The generated part of a page lies between these two marks. The rest is written by hand.
const (
	beginMark = "<!-- make generate writes from here. -->\n"
	endMark   = "<!-- make generate writes up to here. -->\n"
)

// updatedPages reads the pages in dir that have a generated part. It returns the whole text that
// each should have, by the name of its file.
func updatedPages(dir string) (map[string]string, error) {
	generatedParts := map[string]string{
		"reference/commands.md":     commandReference(commands.Tree()),
		"reference/model-config.md": configTable(),
	}

	pages := map[string]string{}
	for name, generated := range generatedParts {
		page, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, errors.Trace(err)
		}
		before, rest, _ := strings.Cut(string(page), beginMark)
		_, after, hasMarks := strings.Cut(rest, endMark)
		if !hasMarks {
			return nil, errors.Errorf("%s lacks its marks", name)
		}
		pages[name] = before + beginMark + "\n" + generated + endMark + after
	}
	return pages, nil
}

// configTable returns the table of the keys of a model's config.
func configTable() string {
	var table strings.Builder
	table.WriteString("| Key | Default | Means |\n|---|---|---|\n")
	for _, key := range config.Keys() {
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", key, codeCell(key.Default()), escapeMarkdown(key.Doc()))
	}
	return table.String() + "\n"
}

// commandReference returns the flags that all commands take, and a section about each command.
func commandReference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("Every command takes:\n\n" + flagTable(root.PersistentFlags()))
	describeSubcommands(&page, root, "##")
	return page.String()
}

// describeSubcommands writes a section about each command below parent that is not hidden. The
// sections of the direct subcommands get the given level of heading.
func describeSubcommands(page *strings.Builder, parent *cobra.Command, heading string) {
	for _, command := range parent.Commands() {
		if !command.IsAvailableCommand() {
			continue
		}

		fmt.Fprintf(page, "%s %s\n\n", heading, command.CommandPath())
		if takesArguments := command.Use != command.Name(); takesArguments {
			fmt.Fprintf(page, "`%s %s`\n\n", parent.CommandPath(), command.Use)
		}
		description := cmp.Or(command.Long, command.Short+".")
		page.WriteString(escapeMarkdown(description) + "\n\n")
		page.WriteString(flagTable(command.LocalFlags()))

		// The examples of a group only repeat those of its commands.
		if !command.HasSubCommands() {
			unindented := strings.ReplaceAll("\n"+command.Example, "\n  ", "\n")
			fmt.Fprintf(page, "```sh%s\n```\n\n", unindented)
		}
		describeSubcommands(page, command, "###")
	}
}

// flagTable returns the table of the flags that are not hidden, or "" if there are none.
func flagTable(flags *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			fmt.Fprintf(&rows, "| %s | %s | %s |\n",
				codeCell(flagSyntax(flag)), codeCell(flagDefault(flag)), escapeMarkdown(flag.Usage))
		}
	})
	if rows.Len() == 0 {
		return ""
	}
	return "| Flag | Default | Means |\n|---|---|---|\n" + rows.String() + "\n"
}

// flagSyntax returns a flag's names, and the type of its value in a user's words.
func flagSyntax(flag *pflag.Flag) string {
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}

	switch valueType := flag.Value.Type(); valueType {
	case "bool":
		return names
	case "stringArray":
		return names + " string..."
	case "stringSlice":
		return names + " list"
	case "int32", "int64":
		return names + " int"
	default:
		return names + " " + valueType
	}
}

// flagDefault returns a flag's default, or "" if that is not worth a mention.
func flagDefault(flag *pflag.Flag) string {
	if flag.DefValue == "false" || flag.DefValue == "0" {
		return ""
	}
	// The default of a list is in brackets.
	return strings.Trim(flag.DefValue, "[]")
}

// escapeMarkdown keeps Markdown from taking plain text for a table, HTML, emphasis or a formula.
func escapeMarkdown(plain string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`).Replace(plain)
}

// codeCell returns a cell of a table that shows text as code. No text gives an empty cell.
func codeCell(text string) string {
	if text == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
}
