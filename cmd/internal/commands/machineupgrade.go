package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
)

func newMachineUpgrade(s *session) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "upgrade ID... | --all", Short: "Have agents replace themselves with the controller's",
		Long: `Have agents replace themselves with the one that new machines get. Their scripts
and containers keep running, and a croft exec on them is cut off. If a new agent
does not join within a minute, the old one comes back, and the status says why.`,
		Example: `  croft machine upgrade 3 3/oci/0 --wait
  croft machine upgrade --all --wait`,
		Args: takesIDs(0, -1), ValidArgsFunction: s.completer(s.machineIDs),
		RunE: s.remote(func(ctx context.Context, ids []string) error {
			if all == (len(ids) > 0) {
				return usagef("name the machines to upgrade, or give --all, and not both")
			}
			asked, err := s.client.UpgradeMachines(ctx, &croftv1.UpgradeMachinesRequest{Model: s.model(), Machines: ids})
			if err != nil {
				return err
			}
			if len(asked.GetMachines()) == 0 {
				return s.print(asked, func() { s.linef("No machine has an agent.") })
			}
			if err := s.print(asked, func() { s.printEach("Upgrading", asked.GetMachines()) }); err != nil {
				return err
			}
			return s.waitIfAsked(ctx, follow.Upgraded(asked.GetMachines()...))
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "upgrade every machine and container whose agent has joined")
	return s.prints(s.waits(command))
}
