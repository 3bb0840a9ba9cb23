package commands

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

func newModel(s *session) *cobra.Command {
	return group("model", "Manage models: sets of machines on one cloud, with one config",
		newModelAdd(s), newModelList(s), newModelSwitch(s), newModelConfig(s), newModelPause(s), newModelResume(s), newModelRemove(s))
}

func newModelAdd(s *session) *cobra.Command {
	request := &croftv1.AddModelRequest{}
	command := &cobra.Command{
		Use: "add NAME [--cloud CLOUD] [KEY=VALUE]...", Short: "Add a model, with config",
		Example: "  croft model add ci --cloud local num-provision-workers=32", Args: takes(1, -1),
		RunE: s.remote(func(ctx context.Context, args []string) (err error) {
			request.Name, request.RequestId = args[0], rand.Text()
			if request.Config, err = parsePairs(args[1:]); err != nil {
				return err
			}
			resolveConfig(request.GetConfig(), ".")
			response, err := s.client.AddModel(ctx, request)
			if err != nil {
				return err
			}
			return s.print(response.GetModel(), func() { s.notef("Added model %s; use it with: croft model switch %[1]s", args[0]) })
		}),
	}
	command.Flags().StringVar(&request.Cloud, "cloud", model.LocalCloud, "the cloud that its machines run on")
	_ = command.RegisterFlagCompletionFunc("cloud", s.completer(s.cloudNames))
	return s.prints(command)
}

func newModelList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the models", Example: "  croft model list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() { s.modelTable(s.model(), response.GetModels()...) })
		}),
	})
}

func newModelSwitch(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "switch NAME", Short: "Choose the model that commands use unless they name one",
		Example: "  croft model switch ci", Args: takes(1, 1), ValidArgsFunction: s.completeModels,
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if _, err := s.client.GetModelConfig(ctx, &croftv1.GetModelConfigRequest{Model: args[0]}); err != nil {
				return err
			}
			if err := s.home.SaveModel(args[0]); err != nil {
				return err
			}
			s.notef("Switched to model %s.", args[0])
			return nil
		}),
	}
}

func newModelPause(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "pause", Short: "Stop starting machines, and remove nothing unless by hand", Example: "  croft model pause", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			if _, err := s.client.SetModelPaused(ctx, &croftv1.SetModelPausedRequest{Model: s.model(), Paused: true}); err != nil {
				return err
			}
			s.notef("Model %s is paused; go on with: croft model resume -m %[1]s", s.model())
			return nil
		}),
	}
}

func newModelResume(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "resume", Short: "List strays and absent instances, and then release the brake", Example: "  croft model resume", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			if err := s.printDiscrepancies(ctx); err != nil {
				return err
			}
			if _, err := s.client.SetModelPaused(ctx, &croftv1.SetModelPausedRequest{Model: s.model()}); err != nil {
				return err
			}
			s.notef("Model %s is resumed.", s.model())
			return nil
		}),
	})
}

// printDiscrepancies sweeps, and prints where the cloud and the record differ.
func (s *session) printDiscrepancies(ctx context.Context) error {
	ledger, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.model()})
	if err != nil {
		return err
	}
	if err := s.reportUnswept(ledger); err != nil {
		s.notef("%s", output.Plain(err.Error()))
	}
	return s.printHarvest(ctx, ledger)
}

func newModelRemove(s *session) *cobra.Command {
	var force, stacks bool
	command := &cobra.Command{
		Use: "remove NAME", Short: "Remove a model and all that is in it",
		Long: `Remove a model, with its stacks, pools and machines. The removal ends with a sweep of the
cloud. With --wait, it then prints the strays and the instances that were kept.`,
		Example: "  croft model remove ci --wait", Args: takes(1, 1), ValidArgsFunction: s.completeModels,
		RunE: s.remote(func(ctx context.Context, args []string) error {
			contents, err := s.confirmModelRemoval(ctx, args[0], stacks)
			if err != nil {
				return err
			}
			if err := s.destroyStacks(ctx, contents.occupants); err != nil {
				return err
			}
			uuid := contents.status.GetModel().GetUuid()
			if _, err := s.client.RemoveModel(ctx, &croftv1.RemoveModelRequest{Model: uuid, Force: force}); err != nil {
				return err
			}
			if !s.waiting {
				s.notef("Removing model %s. The controller's log will name any instance that it leaves.", args[0])
				return nil
			}
			return s.awaitRemains(ctx, uuid)
		}),
	}
	command.Flags().BoolVar(&stacks, "destroy-stacks", false, "first destroy the resources of its stacks")
	command.Flags().BoolVar(&force, "force", false, "remove its machines by force, and end even if the cloud cannot be listed")
	return s.prints(s.waits(command))
}

// modelContents is what the removal of a model would destroy.
type modelContents struct {
	status    *croftv1.Status
	occupants []occupant
}

// within reports whether the contents are no more than those that a question showed.
func (c modelContents) within(shown modelContents) bool {
	return c.status.GetModel().GetUuid() == shown.status.GetModel().GetUuid() &&
		len(c.status.GetMachines()) <= len(shown.status.GetMachines()) &&
		andStacks(c.occupants) == andStacks(shown.occupants)
}

// confirmModelRemoval asks, and asks again if the model has gained anything meanwhile.
func (s *session) confirmModelRemoval(ctx context.Context, name string, destroyStacks bool) (modelContents, error) {
	var shown *modelContents
	for {
		status, err := s.status(ctx, name)
		if err != nil {
			return modelContents{}, err
		}
		occupants, err := s.occupants(ctx, destroyStacks, status.GetModel())
		if err != nil {
			return modelContents{}, err
		}
		contents := modelContents{status: status, occupants: occupants}
		if s.yes || (shown != nil && contents.within(*shown)) {
			return contents, nil
		}
		if shown != nil {
			s.notef("Model %s has changed since the question was asked, so nothing was done.", name)
		}
		what := fmt.Sprintf("remove model %s and its %s", name, text.Count(len(status.GetMachines()), "machine"))
		if err := s.confirm(ctx, what+andStacks(occupants)); err != nil {
			return modelContents{}, err
		}
		shown = &contents
	}
}

func (s *session) awaitRemains(ctx context.Context, uuid string) error {
	if _, err := s.wait(ctx, uuid, follow.Dead()); err != nil {
		return err
	}
	ledger, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: uuid, SkipSweep: true})
	if err != nil {
		return err
	}
	s.notef("The model is removed.")
	return s.print(ledger, func() { printLedger(s.out, ledger) })
}
