package commands

import (
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/fleet"
)

func newSchemaCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the fleet file, for editors",
		Example: "  croft schema >fleet.schema.json",
		Args:    exactArgs(0),
		RunE:    s.printSchema,
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) printSchema(*cobra.Command, []string) error {
	// A schema has no form as a table, which is the default of --format.
	format := s.format
	if format == output.AsTable {
		format = output.AsJSON
	}
	return output.Encode(s.stdout, format, fleet.JSONSchema())
}
