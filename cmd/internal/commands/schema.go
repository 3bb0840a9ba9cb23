package commands

import (
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/fleet"
)

func newSchema(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of the fleet file, for editors", Example: "  croft schema >fleet.schema.json", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if s.format == output.AsTable {
				s.format = output.AsJSON
			}
			return output.Encode(s.out, s.format, fleet.JSONSchema())
		},
	})
}
