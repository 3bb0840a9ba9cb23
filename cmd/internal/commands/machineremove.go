package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
)

// machineRemoveCommand is croft machine remove.
type machineRemoveCommand struct {
	*session
	filter       filter.Filter
	force        bool
	keepInstance bool
	dryRun       bool
}

func newMachineRemoveCommand(s *session) *cobra.Command {
	c := &machineRemoveCommand{session: s}
	command := &cobra.Command{
		Use:   "remove MACHINE... | --pool NAME | --status STATUS",
		Short: "Remove machines, with their containers",
		Long: `Remove machines. A host takes its containers with it, and a pool replaces a
machine that it loses. The harvest mode says whether the instances are destroyed.
A machine that is busy goes once it no longer is, unless you force it.
Removing a claimed machine ends its claim at once, and deletes the claim's volumes.`,
		Example: `  croft machine remove 3 4/oci/0 --wait
  croft machine remove --pool ci --status down,error
  croft machine remove 3 --keep-instance
  croft machine remove 3 --force --yes`,
		Args:              machineArgs(0, unlimited),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(c.run),
	}
	flags := command.Flags()
	flags.BoolVar(&c.force, "force", false, "wait for no agent, and list an instance that cannot be destroyed as kept")
	flags.BoolVar(&c.keepInstance, "keep-instance", false, "leave the instances running, and list them as kept")
	flags.BoolVar(&c.dryRun, "dry-run", false, "only print what would go")
	s.addFilterFlags(command, &c.filter)
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *machineRemoveCommand) run(ctx context.Context, named []string) error {
	ids, err := c.chooseMachines(ctx, named)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		c.notef("No machine matches.")
		return c.printRemovals(nil, c.dryRun)
	}

	request := &croftv1.RemoveMachinesRequest{
		Model:        c.modelName(),
		Machines:     ids,
		Force:        c.force,
		KeepInstance: c.keepInstance,
		DryRun:       c.dryRun,
		// A machine that a filter has picked may be gone by now, which is no mistake of the user's.
		IfPresent: !c.filter.IsEmpty(),
	}
	var removals []*croftv1.Removal
	err = c.askAgainIfChanged(func() error {
		response, err := c.askAndRemove(ctx, request)
		removals = response.GetRemovals()
		return err
	})
	if err != nil {
		return err
	}

	if err := c.printRemovals(removals, c.dryRun); err != nil {
		return err
	}
	if c.dryRun {
		return nil
	}
	return c.waitIfAsked(ctx, removalsDone(removals))
}

// chooseMachines returns the machines that the user has named, or else those that the filter picks.
func (c *machineRemoveCommand) chooseMachines(ctx context.Context, named []string) ([]string, error) {
	hasNames := len(named) > 0
	hasFilter := !c.filter.IsEmpty()
	if hasNames == hasFilter {
		return nil, usageErrorf("name the machines to remove, or else give --pool or --status")
	}
	if hasNames {
		return named, nil
	}

	var ids []string
	err := c.forEachMachine(ctx, c.filter, func(m *croftv1.Machine) {
		// A machine that a stack declares can be removed only through that stack.
		if m.GetStack() == "" {
			ids = append(ids, m.GetId())
		}
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// askAndRemove sends a request. If the user must be asked, a dry run first finds out what would go.
func (c *machineRemoveCommand) askAndRemove(
	ctx context.Context,
	request *croftv1.RemoveMachinesRequest,
) (*croftv1.RemoveMachinesResponse, error) {
	if c.dryRun || c.assumeYes {
		return c.client.RemoveMachines(ctx, request)
	}

	request.DryRun = true
	preview, err := c.client.RemoveMachines(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := c.confirm(ctx, question.RemoveMachines(preview.GetRemovals())); err != nil {
		return nil, err
	}

	request.DryRun = false
	request.Shown = &croftv1.Shown{Removals: preview.GetRemovals()}
	return c.client.RemoveMachines(ctx, request)
}

func (s *session) printRemovals(removals []*croftv1.Removal, dryRun bool) error {
	return s.print(output.List("removals", removals), func() { view.Removals(s.stdout, removals, dryRun) })
}

// removalsDone is the goal that the machines of all the removals are gone.
func removalsDone(removals []*croftv1.Removal) follow.Goal {
	return follow.Removed(mapSlice(removals, (*croftv1.Removal).GetMachine)...)
}
