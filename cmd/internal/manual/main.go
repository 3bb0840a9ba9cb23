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
	switch {
	case len(args) == 2 && args[0] == "man":
		tree := commands.Tree()
		tree.DisableAutoGenTag = true
		return doc.GenManTree(tree, &doc.GenManHeader{Source: "Croft " + tree.Version, Manual: "Croft"}, args[1])
	case len(args) == 2 && args[0] == "docs":
		generated, err := pages(args[1])
		for name, content := range generated {
			if err == nil {
				err = os.WriteFile(filepath.Join(args[1], name), []byte(content), 0o644)
			}
		}
		return err
	}
	return errors.New("usage: manual docs|man DIR")
}
