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

const (
	beginMark = "<!-- make generate writes from here. -->\n"
	endMark   = "<!-- make generate writes up to here. -->\n"
)

// pages returns what the pages in dir should be, by their names.
func pages(dir string) (map[string]string, error) {
	all := map[string]string{"reference.md": reference(commands.Tree()), "model-config.md": configTable()}
	for name, generated := range all {
		page, err := os.ReadFile(filepath.Join(dir, name))
		before, rest, _ := strings.Cut(string(page), beginMark)
		_, after, marked := strings.Cut(rest, endMark)
		if !marked {
			return nil, cmp.Or(err, errors.Errorf("%s lacks its marks", name))
		}
		all[name] = before + beginMark + "\n" + generated + endMark + after
	}
	return all, nil
}

var escaper = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`)

func code(s string) string {
	if s == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(s, "|", `\|`) + "`"
}

func configTable() string {
	table := "| Key | Default | Means |\n|---|---|---|\n"
	for _, key := range config.Keys() {
		table += fmt.Sprintf("| `%s` | %s | %s |\n", key, code(key.Default()), escaper.Replace(key.Doc()))
	}
	return table + "\n"
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("Every command takes:\n\n" + flagTable(root.PersistentFlags()))
	var describe func(*cobra.Command, string)
	describe = func(parent *cobra.Command, heading string) {
		for _, c := range parent.Commands() {
			if !c.IsAvailableCommand() {
				continue
			}
			fmt.Fprintf(&page, "%s %s\n\n", heading, c.CommandPath())
			if c.Use != c.Name() {
				fmt.Fprintf(&page, "`%s %s`\n\n", parent.CommandPath(), c.Use)
			}
			page.WriteString(escaper.Replace(cmp.Or(c.Long, c.Short+".")) + "\n\n" + flagTable(c.LocalFlags()))
			if !c.HasSubCommands() {
				fmt.Fprintf(&page, "```sh%s\n```\n\n", strings.ReplaceAll("\n"+c.Example, "\n  ", "\n"))
			}
			describe(c, "###")
		}
	}
	describe(root, "##")
	return page.String()
}

func flagTable(flags *pflag.FlagSet) string {
	var rows string
	flags.VisitAll(func(f *pflag.Flag) {
		name, fallback := "--"+f.Name, f.DefValue
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if fallback == "false" || fallback == "[]" || fallback == "0" {
			fallback = ""
		}
		if f.Value.Type() != "bool" {
			name += " " + strings.NewReplacer("stringArray", "string...", "stringSlice", "list", "int32", "int", "int64", "int").Replace(f.Value.Type())
		}
		if !f.Hidden {
			rows += fmt.Sprintf("| %s | %s | %s |\n", code(name), code(strings.Trim(fallback, "[]")), escaper.Replace(f.Usage))
		}
	})
	if rows == "" {
		return ""
	}
	return "| Flag | Default | Means |\n|---|---|---|\n" + rows + "\n"
}
