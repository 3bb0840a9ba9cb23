package commands

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
)

func newPoolCommand(s *session) *cobra.Command {
	return newGroup("pool", "Show, scale, roll and remove the pools that a fleet file made",
		newPoolListCommand(s),
		newPoolShowCommand(s),
		newPoolDemandCommand(s),
		newPoolScaleCommand(s),
		newPoolRollCommand(s),
		newPoolRemoveCommand(s),
	)
}

func newPoolListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the pools",
		Example: "  croft pool list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listPools),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listPools(ctx context.Context, _ []string) error {
	status, err := s.getOverview(ctx, s.modelName())
	if err != nil {
		return err
	}
	pools := status.GetPools()
	return s.print(output.List("pools", pools), func() { view.Pools(s.stdout, pools) })
}

func newPoolShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a pool's definition, its figures, and why it has its size",
		Example:           "  croft pool show runners",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.poolNames),
		RunE:              s.withController(s.showPool),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showPool(ctx context.Context, args []string) error {
	response, err := s.client.GetPool(ctx, &croftv1.GetPoolRequest{Model: s.modelName(), Pool: args[0]})
	if err != nil {
		return err
	}
	data := output.Fields(response.GetPool())
	data = data.With("reason", response.GetReason())
	data = data.With("definition", output.Messages(response.GetDefinition()))
	return s.print(data, func() { view.Pool(s.stdout, response) })
}

func newPoolRollCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "roll NAME",
		Short: "Replace all of a pool's machines, a few at a time",
		Long: `Replace all of a pool's machines, within its max-surge and max-unavailable. That
brings them a newer image, or new values of their setup-credentials.`,
		Example:           "  croft pool roll web --wait",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.poolNames),
		RunE:              s.withController(s.rollPool),
	}
	s.addWaitFlags(command)
	return command
}

func (s *session) rollPool(ctx context.Context, args []string) error {
	name := args[0]
	if err := s.askAgainIfChanged(func() error { return s.askAndRollPool(ctx, name) }); err != nil {
		return err
	}
	return s.waitIfAsked(ctx, follow.Ready(name))
}

func (s *session) askAndRollPool(ctx context.Context, name string) error {
	pool, err := s.findPool(ctx, name)
	if err != nil {
		return err
	}
	count := max(pool.GetCount(), pool.GetKept())
	machinesOfPool := fmt.Sprintf("%s of pool %s", countMachines(count), name)
	if pool.GetClaimable() {
		machinesOfPool = "the unclaimed ones among " + machinesOfPool
	}
	if err := s.confirm(ctx, "replace "+machinesOfPool); err != nil {
		return err
	}

	request := &croftv1.RollPoolRequest{Model: s.modelName(), Pool: name, ShownCount: s.shownCount(count)}
	if _, err := s.client.RollPool(ctx, request); err != nil {
		return err
	}
	s.notef("Replacing %s.", machinesOfPool)
	return nil
}

func newPoolRemoveCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a pool and its machines",
		Example:           "  croft pool remove web --wait",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.poolNames),
		RunE:              s.withController(s.removePool),
	}
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (s *session) removePool(ctx context.Context, args []string) error {
	var removals []*croftv1.Removal
	err := s.askAgainIfChanged(func() error {
		response, err := s.askAndRemovePool(ctx, args[0])
		removals = response.GetRemovals()
		return err
	})
	if err != nil {
		return err
	}

	const dryRun = false
	if err := s.printRemovals(removals, dryRun); err != nil {
		return err
	}
	return s.waitIfAsked(ctx, follow.AndCleanedUp(removalsDone(removals)))
}

func (s *session) askAndRemovePool(ctx context.Context, name string) (*croftv1.RemovePoolResponse, error) {
	pool, err := s.findPool(ctx, name)
	if err != nil {
		return nil, err
	}
	count := max(pool.GetCount(), pool.GetKept())
	phrase := fmt.Sprintf("remove pool %s and its %s", name, countMachines(count))
	if pool.GetVolumes() != "" {
		phrase += ", and delete all that it has in " + pool.GetVolumes()
	}
	losses, err := s.usersLosses(ctx, s.modelName(), []*croftv1.Pool{pool})
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, phrase+question.AndEnd(losses)); err != nil {
		return nil, err
	}

	return s.client.RemovePool(ctx, &croftv1.RemovePoolRequest{
		Model:        s.modelName(),
		Pool:         name,
		ShownCount:   s.shownCount(count),
		ShownVolumes: pool.GetVolumes(),
		ShownLosses:  losses,
	})
}

// usersLosses names each claim, and each volume of a claim, that would go with some pools of a model.
func (s *session) usersLosses(ctx context.Context, model string, pools []*croftv1.Pool) ([]string, error) {
	var losses []string
	for _, pool := range pools {
		response, err := s.client.GetPool(ctx, &croftv1.GetPoolRequest{Model: model, Pool: pool.GetName()})
		if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
			return nil, err
		}
		losses = append(losses, response.GetUsersLosses()...)
	}
	return losses, nil
}

func (s *session) findPool(ctx context.Context, name string) (*croftv1.Pool, error) {
	status, err := s.getOverview(ctx, s.modelName())
	if err != nil {
		return nil, err
	}
	for _, pool := range status.GetPools() {
		if pool.GetName() == name {
			return pool, nil
		}
	}
	known := mapSlice(status.GetPools(), (*croftv1.Pool).GetName)
	return nil, errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, known))
}

// shownCount returns the ShownCount of a request: the pool's count that the user's answer covers.
// It is nil with --yes, which agrees to any count.
func (s *session) shownCount(count int32) *int32 {
	if s.assumeYes {
		return nil
	}
	return &count
}

// countMachines returns "1 machine", "2 machines" and so on.
func countMachines(count int32) string {
	return text.Count(int(count), "machine")
}
