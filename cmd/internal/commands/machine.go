package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

func newMachineCommand(s *session) *cobra.Command {
	return newGroup("machine", "Add, claim, stop, inspect and remove machines and containers",
		newMachineAddCommand(s),
		newMachineClaimCommand(s),
		newMachineExtendCommand(s),
		newMachineRebuildCommand(s),
		newMachineStopCommand(s),
		newMachineStartCommand(s),
		newMachineRestartCommand(s),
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

// newCommandAboutMachine returns a subcommand of croft machine that takes one machine, and
// has --format.
func (s *session) newCommandAboutMachine(
	name, short string,
	run func(ctx context.Context, id string) error,
) *cobra.Command {
	command := &cobra.Command{
		Use:               name + " MACHINE",
		Short:             short,
		Example:           "  croft machine " + name + " 0",
		Args:              machineArgs(1, 1),
		ValidArgsFunction: s.completeWith(s.machineNames),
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
