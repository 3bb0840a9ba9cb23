package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
)

func newMachineRebuildCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "rebuild MACHINE",
		Short: "Replace a claimed machine, and keep its name and its volumes",
		Long: `Give a claim a new machine of its pool's present definition. The claim keeps its name,
its end and its volumes. All else on the old machine is lost, so it asks first.`,
		Example:           "  croft machine rebuild box --wait",
		Args:              machineArgs(1, 1),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(s.rebuildMachine),
	}
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (s *session) rebuildMachine(ctx context.Context, args []string) error {
	var id string
	err := s.askAgainIfChanged(func() error {
		response, err := s.askAndRebuild(ctx, args[0])
		id = response.GetMachine()
		return err
	})
	if err != nil {
		return err
	}

	if err := s.print(output.Object{"machines": []string{id}}, func() { s.linef("Rebuilding %s as machine %s", args[0], id) }); err != nil {
		return err
	}
	return s.waitIfAsked(ctx, follow.Ready(id))
}

func (s *session) askAndRebuild(ctx context.Context, machine string) (*croftv1.RebuildMachineResponse, error) {
	request := &croftv1.RebuildMachineRequest{Model: s.modelName(), Machine: machine}
	if s.assumeYes {
		return s.client.RebuildMachine(ctx, request)
	}

	request.DryRun = true
	preview, err := s.client.RebuildMachine(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, question.RebuildMachine(preview)); err != nil {
		return nil, err
	}

	request.DryRun = false
	request.Shown = &croftv1.Shown{Removals: preview.GetRemovals()}
	return s.client.RebuildMachine(ctx, request)
}
