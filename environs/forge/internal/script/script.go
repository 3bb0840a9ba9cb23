// Package script makes the run script of a machine from that of its forge's runner.
package script

import (
	_ "embed"
	"strings"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

//go:embed prelude.sh
var prelude string

// Variable is a shell variable that a runner's script reads.
type Variable struct {
	Name, Value string
}

// New returns a script that finds a runner's program, and then runs body. The body has that program in
// $runner, and a directory for its own files in $dir.
func New(program, body string, variables ...Variable) work.Script {
	lines := []string{"runner=" + text.ShellQuote(program)}
	for _, variable := range variables {
		lines = append(lines, variable.Name+"="+text.ShellQuote(variable.Value))
	}
	return work.Script(strings.Join(append(lines, prelude, body), "\n"))
}
