package commands

import (
	_ "embed"
	"io/fs"
	"os"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
)

//go:embed init.yaml
var firstFleet []byte

func newInit(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "init [FILE]", Short: "Write a commented fleet file",
		Long:    "Write a commented fleet file, by default fleet.yaml. It replaces no file. FILE may be -.",
		Example: "  croft init && croft up fleet.yaml", Args: takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := append(args, "fleet.yaml")[0]
			if path == "-" {
				_, err := s.out.Write(firstFleet)
				return errors.Trace(err)
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return errors.Errorf("%s exists, and is left as it is; name another file, or see a new one with: croft init -", path)
			}
			if err != nil {
				return errors.Errorf("cannot write %s: %v", path, errors.Unwrap(err))
			}
			_, err = file.Write(firstFleet)
			if closeErr := file.Close(); err == nil {
				err = closeErr
			}
			if err != nil {
				_ = os.Remove(path)
				return errors.Errorf("cannot write %s: %v", path, errors.Unwrap(err))
			}
			s.notef("Wrote %s; start its machines with: croft up %[1]s", path)
			return nil
		},
	}
}
