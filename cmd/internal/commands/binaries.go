package commands

import (
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

// maxBinarySize is the size of the largest agent that can be uploaded.
const maxBinarySize = 190 << 20

func newAddBinaryCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "add-binary FILE",
		Short: "Add an agent for another system or architecture",
		Long: `Add an agent for another system or architecture, or a static one for a controller
that is not. FILE is a croft that was built for it, and is no newer than the controller.`,
		Example: `  CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -o croft-arm64 ./cmd/croft-agent
  croft controller add-binary croft-arm64`,
		Args: exactArgs(1),
		RunE: s.withController(s.addBinary),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) addBinary(ctx context.Context, args []string) error {
	path := args[0]
	content, err := s.readInput(path, maxBinarySize)
	if err != nil {
		return err
	}
	response, err := s.client.AddBinary(ctx, &croftv1.AddBinaryRequest{Content: content})
	if err != nil {
		return errors.Annotatef(err, "cannot add %s", inputName(path))
	}

	binary := response.GetBinary()
	platform := binary.GetOs() + "/" + binary.GetArch()
	if !binary.GetCurrent() {
		s.notef("Machines do not get this one: the controller has its own, or a later version, for %s.", platform)
	}
	return s.print(binary, func() { s.linef("Added croft %s for %s", binary.GetVersion(), platform) })
}

func newBinariesCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "binaries",
		Short:   "List the agents that the controller hands out",
		Example: "  croft controller binaries",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listBinaries),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listBinaries(ctx context.Context, _ []string) error {
	response, err := s.client.ListBinaries(ctx, &croftv1.ListBinariesRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Binaries(s.stdout, response.GetBinaries()) })
}
