package commands

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
)

// modelRemoveCommand is croft model remove.
type modelRemoveCommand struct {
	*session
	force            bool
	mayDestroyStacks bool
}

func newModelRemoveCommand(s *session) *cobra.Command {
	c := &modelRemoveCommand{session: s}
	command := &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a model and all that is in it",
		Long: `Remove a model, with its stacks, pools and machines. The removal ends with a sweep of the
cloud. With --wait, it then prints the strays and the instances that were kept.`,
		Example:           "  croft model remove ci --wait",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.modelNames),
		RunE:              s.withController(c.run),
	}
	flags := command.Flags()
	flags.BoolVar(&c.mayDestroyStacks, "destroy-stacks", false, "first destroy the resources of its stacks")
	flags.BoolVar(&c.force, "force", false, "remove its machines by force, and end even if the cloud cannot be listed")
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *modelRemoveCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	contents, err := c.confirmRemoval(ctx, name)
	if err != nil {
		return err
	}

	if err := c.destroyStacks(ctx, contents.stacks); err != nil {
		return err
	}
	// From here on the model goes by its UUID, since another model may take its name.
	if _, err := c.client.RemoveModel(ctx, &croftv1.RemoveModelRequest{Model: contents.uuid, Force: c.force}); err != nil {
		return err
	}

	if !c.waitFlag {
		c.notef("Removing model %s. The controller's log will name any instance that it leaves.", name)
		return nil
	}
	return c.awaitRemoval(ctx, contents.uuid)
}

// modelContents is what the removal of a model would destroy.
type modelContents struct {
	uuid     string
	machines int

	// stacks has the stacks that have resources.
	stacks []stackInModel

	// volumes has a phrase for the volumes of each pool that has any.
	volumes []string

	// usersLosses names the claims, and their volumes.
	usersLosses []string
}

func (m modelContents) stackNames() []string {
	return mapSlice(m.stacks, func(in stackInModel) string { return in.stack.GetName() })
}

// coveredBy reports whether a user who has agreed to destroy shown has thereby agreed to destroy m.
func (m modelContents) coveredBy(shown modelContents) bool {
	hasSameData := slices.Equal(m.stackNames(), shown.stackNames()) && slices.Equal(m.volumes, shown.volumes)
	hasSameClaims := slices.Equal(m.usersLosses, shown.usersLosses)
	return m.uuid == shown.uuid && m.machines <= shown.machines && hasSameData && hasSameClaims
}

func (c *modelRemoveCommand) readContents(ctx context.Context, name string) (modelContents, error) {
	status, err := c.getStatus(ctx, name)
	if err != nil {
		return modelContents{}, err
	}
	model := status.GetModel()
	stacks, err := c.findStacksToDestroy(ctx, []*croftv1.Model{model}, c.mayDestroyStacks)
	if err != nil {
		return modelContents{}, err
	}
	contents := modelContents{uuid: model.GetUuid(), machines: len(status.GetMachines()), stacks: stacks}
	for _, pool := range status.GetPools() {
		if pool.GetVolumes() != "" {
			contents.volumes = append(contents.volumes, pool.GetVolumes()+" of pool "+pool.GetName())
		}
	}
	contents.usersLosses, err = c.usersLosses(ctx, name, status.GetPools())
	return contents, err
}

// confirmRemoval asks whether to remove a model, and returns what the user has agreed to destroy.
// If the model gains anything while the question is open, it asks again.
func (c *modelRemoveCommand) confirmRemoval(ctx context.Context, name string) (modelContents, error) {
	shown, err := c.readContents(ctx, name)
	if err != nil {
		return modelContents{}, err
	}
	if c.assumeYes {
		return shown, nil
	}

	for {
		phrase := question.RemoveModel(name, shown.machines, shown.stackNames(), shown.volumes)
		if err := c.confirm(ctx, phrase+question.AndEnd(shown.usersLosses)); err != nil {
			return modelContents{}, err
		}
		current, err := c.readContents(ctx, name)
		if err != nil {
			return modelContents{}, err
		}
		if current.coveredBy(shown) {
			return current, nil
		}
		c.notef("Model %s has changed since the question was asked, so nothing was done.", name)
		shown = current
	}
}

// awaitRemoval waits until a model is removed, and then prints the instances that it has left.
func (c *modelRemoveCommand) awaitRemoval(ctx context.Context, uuid string) error {
	if _, err := c.waitFor(ctx, uuid, follow.ModelRemoved()); err != nil {
		return err
	}
	// The removal has ended with a sweep, so no other is needed.
	harvest, err := c.client.Harvest(ctx, &croftv1.HarvestRequest{Model: uuid, SkipSweep: true})
	if err != nil {
		return err
	}
	c.notef("The model is removed.")
	return c.print(harvest, func() { view.LooseInstances(c.stdout, harvest) })
}
