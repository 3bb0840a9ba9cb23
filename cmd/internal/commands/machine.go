package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
)

func newMachineCommand(s *session) *cobra.Command {
	return newGroup("machine", "Add, inspect and remove machines and containers",
		newMachineAddCommand(s),
		newMachineRemoveCommand(s),
		newMachineRetryCommand(s),
		newMachineUpgradeCommand(s),
		newMachineListCommand(s),
		s.newCommandAboutMachine("show", "Show one machine", s.showMachine),
		s.newCommandAboutMachine("history", "Show what has happened to a machine, also a removed one", s.showHistory),
		newMachineLogsCommand(s),
		s.newCommandAboutMachine("report", "Print the live tree of a machine agent's workers", s.showAgentReport),
	)
}

// machineListCommand is croft machine list.
type machineListCommand struct {
	*session
	filter filter.Filter
}

func newMachineListCommand(s *session) *cobra.Command {
	c := &machineListCommand{session: s}
	command := &cobra.Command{
		Use:   "list",
		Short: "List machines and containers",
		Example: `  croft machine list
  croft machine list --pool ci --status busy`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	s.addFilterFlags(command, &c.filter)
	s.addFormatFlag(command)
	return command
}

func (c *machineListCommand) run(ctx context.Context, _ []string) error {
	status, err := c.getFilteredStatus(ctx, c.filter)
	if err != nil {
		return err
	}
	machines := status.GetMachines()
	return c.print(output.List("machines", machines), func() { view.Machines(c.stdout, machines) })
}

// newCommandAboutMachine returns a subcommand of croft machine that takes one machine's id, and
// has --format.
func (s *session) newCommandAboutMachine(
	name, short string,
	run func(ctx context.Context, id string) error,
) *cobra.Command {
	command := &cobra.Command{
		Use:               name + " ID",
		Short:             short,
		Example:           "  croft machine " + name + " 0",
		Args:              machineIDArgs(1, 1),
		ValidArgsFunction: s.completeWith(s.machineIDs),
		RunE:              s.withController(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showMachine(ctx context.Context, id string) error {
	response, err := s.client.GetMachine(ctx, &croftv1.GetMachineRequest{Model: s.modelName(), Machine: id})
	if err != nil {
		return err
	}
	return s.print(view.MachineData(response), func() { view.Machine(s.stdout, response) })
}

func (s *session) showHistory(ctx context.Context, id string) error {
	response, err := s.client.GetMachineHistory(ctx, &croftv1.GetMachineHistoryRequest{Model: s.modelName(), Machine: id})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.MachineHistory(s.stdout, response.GetHistory()) })
}

func (s *session) showAgentReport(ctx context.Context, id string) error {
	response, err := s.client.GetMachineReport(ctx, &croftv1.GetMachineReportRequest{Model: s.modelName(), Machine: id})
	if err != nil {
		return err
	}
	root := response.GetWorker()
	return s.print(root, func() { view.WorkerTree(s.stdout, root) })
}
