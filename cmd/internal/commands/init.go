package commands

import (
	_ "embed"
	"io/fs"
	"os"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
)

// exampleFleet is the fleet file that croft init writes.
//
//go:embed init.yaml
var exampleFleet []byte

func newInitCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a commented fleet file",
		Long:    "Write a commented fleet file, by default fleet.yaml. It replaces no file. FILE may be -.",
		Example: "  croft init && croft up fleet.yaml",
		Args:    rangeArgs(0, 1),
		RunE:    s.writeExampleFleet,
	}
}

func (s *session) writeExampleFleet(_ *cobra.Command, args []string) error {
	path := "fleet.yaml"
	if len(args) > 0 {
		path = args[0]
	}
	if path == stdioPath {
		_, err := s.stdout.Write(exampleFleet)
		return errors.Trace(err)
	}

	err := writeNewFile(path, exampleFleet)
	if errors.Is(err, fs.ErrExist) {
		return errors.Errorf(
			"%s exists, and is left as it is; name another file, or see a new one with: croft init -", path)
	}
	if err != nil {
		return cannotWrite(path, err)
	}
	s.notef("Wrote %s; start its machines with: croft up %[1]s", path)
	return nil
}

// writeNewFile writes a file that must not exist yet. After a failure, it leaves no part of one.
func writeNewFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if _, err := file.Write(content); err != nil {
		_ = file.Close()
		_ = os.Remove(path)
		return err
	}
	if err := file.Close(); err != nil {
		_ = os.Remove(path)
		return err
	}
	return nil
}
