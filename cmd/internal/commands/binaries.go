package commands

import (
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

const maxBinary = 190 << 20

func newAddBinary(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "add-binary FILE", Short: "Add an agent for another system or architecture",
		Long: `Add an agent for another system or architecture, or a static one for a controller
that is not. FILE is a croft that was built for it, and is no newer than the controller.`,
		Example: `  CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -o croft-arm64 ./cmd/croft
  croft controller add-binary croft-arm64`,
		Args: takes(1, 1),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			content, err := s.readInput(args[0], maxBinary)
			if err != nil {
				return err
			}
			added, err := s.client.AddBinary(ctx, &croftv1.AddBinaryRequest{Content: content})
			if err != nil {
				return errors.Annotatef(err, "cannot add %s", inputName(args[0]))
			}
			b := added.GetBinary()
			if !b.GetCurrent() {
				s.notef("Machines do not get this one: the controller has its own, or a later version, for %s/%s.", b.GetOs(), b.GetArch())
			}
			return s.print(b, func() { s.linef("Added croft %s for %s/%s", b.GetVersion(), b.GetOs(), b.GetArch()) })
		}),
	})
}

func newBinaries(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "binaries", Short: "List the agents that the controller hands out", Example: "  croft controller binaries", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListBinaries(ctx, &croftv1.ListBinariesRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("VERSION", "PLATFORM", "CURRENT", "SHA-256")
				for _, b := range response.GetBinaries() {
					table.Row(b.GetVersion(), b.GetOs()+"/"+b.GetArch(), map[bool]string{true: "yes", false: "no"}[b.GetCurrent()], b.GetSha256())
				}
				table.Print(s.out)
			})
		}),
	})
}
