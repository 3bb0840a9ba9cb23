package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/view"
)

// machineUpgradeCommand is croft machine upgrade.
type machineUpgradeCommand struct {
	*session
	all bool
}

func newMachineUpgradeCommand(s *session) *cobra.Command {
	c := &machineUpgradeCommand{session: s}
	command := &cobra.Command{
		Use:   "upgrade MACHINE... | --all",
		Short: "Have agents replace themselves with the controller's",
		Long: `Have agents replace themselves with the one that new machines get. Their scripts
and containers keep running, and a croft exec on them is cut off. If a new agent
does not join within a minute, the old one comes back, and the status says why.`,
		Example: `  croft machine upgrade 3 3/oci/0 --wait
  croft machine upgrade --all --wait`,
		Args:              machineArgs(0, unlimited),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.all, "all", false, "upgrade every machine and container whose agent has joined")
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *machineUpgradeCommand) run(ctx context.Context, named []string) error {
	// Exactly one of the two must be given.
	if hasNames := len(named) > 0; hasNames == c.all {
		return usageErrorf("name the machines to upgrade, or give --all, and not both")
	}

	// A request that names no machines is for all.
	response, err := c.client.UpgradeMachines(ctx, &croftv1.UpgradeMachinesRequest{Model: c.modelName(), Machines: named})
	if err != nil {
		return err
	}

	upgrading := response.GetMachines()
	if len(upgrading) == 0 {
		return c.print(response, func() { c.linef("No machine has an agent.") })
	}
	if err := c.print(response, func() { view.MachinesActedOn(c.stdout, "Upgrading", upgrading) }); err != nil {
		return err
	}
	return c.waitIfAsked(ctx, follow.Upgraded(upgrading...))
}
