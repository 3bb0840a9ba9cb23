// Manual writes the parts of the manual that come from the code.
//
//	manual docs DIR    the reference of the commands, and the table of model config
//	manual man DIR     the manual pages
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/spf13/cobra/doc"

	"github.com/croftworks/croft/cmd/internal/commands"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	const usage = "usage: manual docs|man DIR"
	if len(args) != 2 {
		return errors.New(usage)
	}

	mode, dir := args[0], args[1]
	switch mode {
	case "docs":
		return writeDocs(dir)
	case "man":
		return writeManPages(dir)
	default:
		return errors.New(usage)
	}
}

// writeDocs brings the generated parts of the Markdown pages in dir up to date.
func writeDocs(dir string) error {
	pages, err := updatedPages(dir)
	if err != nil {
		return err
	}
	for name, content := range pages {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// writeManPages writes a page for man(1) about each command into dir.
func writeManPages(dir string) error {
	root := commands.Tree()
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Source: "Croft " + root.Version, Manual: "Croft"}
	return doc.GenManTree(root, header, dir)
}
