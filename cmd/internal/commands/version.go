package commands

import (
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/internal/release"
)

// version is the version of this program.
var version = release.Version()

func newVersionCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program, and its commit",
		Example: "  croft version",
		Args:    exactArgs(0),
		RunE:    s.printVersion,
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) printVersion(*cobra.Command, []string) error {
	build := release.ThisBuild()
	return s.print(build, func() { s.linef("%s", build) })
}
