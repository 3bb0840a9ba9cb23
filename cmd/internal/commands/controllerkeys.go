package commands

import (
	"context"

	"github.com/spf13/cobra"
)

// copyKeysExample shows both commands, since neither is of use without the other.
const copyKeysExample = "  croft controller export-keys | ssh hub2 croft controller import-keys"

func newExportKeysCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "export-keys",
		Short: "Print what a further controller needs: the CA, the key, and the database's URL",
		Long: `Print what a further controller needs: this home's certificate authority, its
encryption key, and its database's URL. Whoever has them has every secret.`,
		Example: copyKeysExample,
		Args:    exactArgs(0),
		RunE:    s.withHome(s.exportKeys),
	}
}

func (s *session) exportKeys(context.Context, []string) error {
	keys, err := s.home.ControllerDir().ExportKeys()
	if err != nil {
		return err
	}
	s.linef("%s", keys)
	return nil
}

func newImportKeysCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "import-keys",
		Short:   "Ready an empty home to be a further controller, with the keys on stdin",
		Example: copyKeysExample,
		Args:    exactArgs(0),
		RunE:    s.withHome(s.importKeys),
	}
}

func (s *session) importKeys(context.Context, []string) error {
	keys, err := s.readSecret("Keys")
	if err != nil {
		return err
	}
	if err := s.home.ControllerDir().ImportKeys(keys); err != nil {
		return err
	}
	s.notef("Start the controller with: croft up --listen 0.0.0.0:17170")
	return nil
}
