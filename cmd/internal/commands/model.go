package commands

import (
	"context"
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/model"
)

func newModelCommand(s *session) *cobra.Command {
	return newGroup("model", "Manage models: sets of machines on one cloud, with one config",
		newModelAddCommand(s),
		newModelListCommand(s),
		newModelSwitchCommand(s),
		newModelConfigCommand(s),
		newModelPauseCommand(s),
		newModelResumeCommand(s),
		newModelRemoveCommand(s),
	)
}

// modelAddCommand is croft model add.
type modelAddCommand struct {
	*session
	cloud string
}

func newModelAddCommand(s *session) *cobra.Command {
	c := &modelAddCommand{session: s}
	command := &cobra.Command{
		Use:     "add NAME [--cloud CLOUD] [KEY=VALUE]...",
		Short:   "Add a model, with config",
		Example: "  croft model add ci --cloud local num-provision-workers=32",
		Args:    rangeArgs(1, unlimited),
		RunE:    s.withController(c.run),
	}
	command.Flags().StringVar(&c.cloud, "cloud", model.LocalCloud, "the cloud that its machines run on")
	completeFlag(command, "cloud", s.completeWith(s.cloudNames))
	s.addFormatFlag(command)
	return command
}

func (c *modelAddCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	config, err := parsePairs(args[1:])
	if err != nil {
		return err
	}
	resolveConfigPaths(config, workingDir)

	request := &croftv1.AddModelRequest{RequestId: rand.Text(), Name: name, Cloud: c.cloud, Config: config}
	response, err := c.client.AddModel(ctx, request)
	if err != nil {
		return err
	}
	return c.print(response.GetModel(), func() {
		c.notef("Added model %s; use it with: croft model switch %[1]s", name)
	})
}

func newModelListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the models",
		Example: "  croft model list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listModels),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listModels(ctx context.Context, _ []string) error {
	response, err := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Models(s.stdout, response.GetModels(), s.modelName()) })
}

func newModelSwitchCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "switch NAME",
		Short:             "Choose the model that commands use unless they name one",
		Example:           "  croft model switch ci",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.modelNames),
		RunE:              s.withController(s.switchModel),
	}
}

func (s *session) switchModel(ctx context.Context, args []string) error {
	name := args[0]
	// Reading the config is a cheap way to check that the model exists, and that the token has it.
	if _, err := s.client.GetModelConfig(ctx, &croftv1.GetModelConfigRequest{Model: name}); err != nil {
		return err
	}
	if err := s.home.SaveModel(name); err != nil {
		return err
	}
	s.notef("Switched to model %s.", name)
	return nil
}

func newModelPauseCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "pause",
		Short:   "Stop starting machines, and remove nothing unless by hand",
		Example: "  croft model pause",
		Args:    exactArgs(0),
		RunE:    s.withController(s.pauseModel),
	}
}

func (s *session) pauseModel(ctx context.Context, _ []string) error {
	name := s.modelName()
	if _, err := s.client.SetModelPaused(ctx, &croftv1.SetModelPausedRequest{Model: name, Paused: true}); err != nil {
		return err
	}
	s.notef("Model %s is paused; go on with: croft model resume -m %[1]s", name)
	return nil
}

func newModelResumeCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "resume",
		Short:   "List strays and absent instances, and then release the brake",
		Example: "  croft model resume",
		Args:    exactArgs(0),
		RunE:    s.withController(s.resumeModel),
	}
	s.addFormatFlag(command)
	return command
}

// resumeModel first shows where the cloud and the record have come to differ during the pause.
func (s *session) resumeModel(ctx context.Context, _ []string) error {
	name := s.modelName()
	harvest, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: name})
	if err != nil {
		return err
	}
	s.noteUnsweptHosts(harvest)
	// A cloud that cannot be listed does not keep the model from resuming.
	if err := unsweptCloudError(harvest); err != nil {
		s.notef("%s", output.Plain(err.Error()))
	}
	if err := s.printHarvest(ctx, harvest); err != nil {
		return err
	}

	if _, err := s.client.SetModelPaused(ctx, &croftv1.SetModelPausedRequest{Model: name, Paused: false}); err != nil {
		return err
	}
	s.notef("Model %s is resumed.", name)
	return nil
}
