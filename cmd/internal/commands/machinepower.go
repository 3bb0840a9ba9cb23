package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/view"
)

// powerCommand is croft machine stop, start or restart.
type powerCommand struct {
	*session

	// action is the command's name, and doing is what it says of the machines.
	action, doing string
	goal          func(ids ...string) follow.Goal

	force bool
}

func newMachineStopCommand(s *session) *cobra.Command {
	c := &powerCommand{session: s, action: "stop", doing: "Stopping", goal: follow.Stopped}
	command := c.newCommand("Turn machines off, and keep their disks")
	command.Long = `Turn machines off, with their containers. A machine's run first gets SIGTERM, and has
drain-timeout to end. The machine keeps its disk and its place in its pool, and stays
off until croft machine start.`
	c.addForceFlag(command)
	return command
}

func newMachineStartCommand(s *session) *cobra.Command {
	c := &powerCommand{session: s, action: "start", doing: "Starting", goal: follow.Started}
	return c.newCommand("Turn machines on again")
}

func newMachineRestartCommand(s *session) *cobra.Command {
	c := &powerCommand{session: s, action: "restart", doing: "Restarting", goal: follow.Started}
	command := c.newCommand("Turn machines off and on again, and keep their disks")
	c.addForceFlag(command)
	return command
}

func (c *powerCommand) newCommand(short string) *cobra.Command {
	command := &cobra.Command{
		Use:               c.action + " MACHINE...",
		Short:             short,
		Example:           "  croft machine " + c.action + " box --wait",
		Args:              machineArgs(1, unlimited),
		ValidArgsFunction: c.completeWith(c.machineNames),
		RunE:              c.withController(c.run),
	}
	c.addWaitFlags(command)
	c.addFormatFlag(command)
	return command
}

func (c *powerCommand) addForceFlag(command *cobra.Command) {
	command.Flags().BoolVar(&c.force, "force", false, "end the job of a machine that is busy")
}

func (c *powerCommand) run(ctx context.Context, machines []string) error {
	request := &croftv1.SetPowerRequest{Model: c.modelName(), Machines: machines, Action: c.action, Force: c.force}
	response, err := c.client.SetPower(ctx, request)
	if err != nil {
		return err
	}

	ids := response.GetMachines()
	if err := c.print(response, func() { view.MachinesActedOn(c.stdout, c.doing, ids) }); err != nil {
		return err
	}
	return c.waitIfAsked(ctx, c.goal(ids...))
}
