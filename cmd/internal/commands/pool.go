package commands

import (
	"context"
	"fmt"
	"strconv"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/text"
)

func newPool(s *session) *cobra.Command {
	return group("pool", "List, scale, roll and remove the pools that a fleet file made",
		newPoolList(s), newPoolScale(s), newPoolRoll(s), newPoolRemove(s))
}

func newPoolList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the pools", Example: "  croft pool list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			status, err := s.status(ctx, s.model())
			if err != nil {
				return err
			}
			return s.print(output.List("pools", status.GetPools()), func() { s.poolTable(status.GetPools()) })
		}),
	})
}

func (s *session) pool(ctx context.Context, name string) (*croftv1.Pool, error) {
	status, err := s.status(ctx, s.model())
	if err != nil {
		return nil, err
	}
	for _, pool := range status.GetPools() {
		if pool.GetName() == name {
			return pool, nil
		}
	}
	return nil, errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, each(status.GetPools(), (*croftv1.Pool).GetName)))
}

func newPoolScale(s *session) *cobra.Command {
	return s.waits(&cobra.Command{
		Use: "scale NAME COUNT", Short: "Set how many machines a pool has",
		Long: `Set how many machines a pool has. A smaller pool loses first the machines that
do not work, and then the idle ones, and keeps its zones even.`,
		Example: `  croft pool scale web 5 --wait
  croft pool scale web 0 --yes`,
		Args: takes(2, 2), ValidArgsFunction: s.completer(s.poolNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			count, err := strconv.ParseInt(args[1], 10, 32)
			if err != nil || count < 0 || count > inventory.MaxPoolCount {
				return usagef("count %q is not a whole number from 0 to %d", args[1], inventory.MaxPoolCount)
			}
			if err := s.askAgainIfChanged(func() error { return s.scalePool(ctx, args[0], int32(count)) }); err != nil {
				return err
			}
			return s.waitIfAsked(ctx, follow.All(follow.Counted(args[0], int32(count)), follow.Ready(args[0])))
		}),
	})
}

func (s *session) scalePool(ctx context.Context, name string, count int32) error {
	pool, err := s.pool(ctx, name)
	if err != nil {
		return err
	}
	if fewer := pool.GetCount() - count; fewer > 0 {
		if err := s.confirm(ctx, fmt.Sprintf("remove %s of pool %s", text.Count(int(fewer), "machine"), name)); err != nil {
			return err
		}
	}
	request := &croftv1.ScalePoolRequest{Model: s.model(), Pool: name, Count: count, ShownCount: s.shownCount(pool.GetCount())}
	if _, err := s.client.ScalePool(ctx, request); err != nil {
		return err
	}
	s.notef("Pool %s goes from %d to %s.", name, pool.GetCount(), text.Count(int(count), "machine"))
	return nil
}

func newPoolRoll(s *session) *cobra.Command {
	return s.waits(&cobra.Command{
		Use: "roll NAME", Short: "Replace all of a pool's machines, a few at a time",
		Long: `Replace all of a pool's machines, within its max-surge and max-unavailable. That
brings them a newer image, or new values of their setup-credentials.`,
		Example: "  croft pool roll web --wait",
		Args:    takes(1, 1), ValidArgsFunction: s.completer(s.poolNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if err := s.askAgainIfChanged(func() error { return s.rollPool(ctx, args[0]) }); err != nil {
				return err
			}
			return s.waitIfAsked(ctx, follow.Ready(args[0]))
		}),
	})
}

func (s *session) rollPool(ctx context.Context, name string) error {
	pool, err := s.pool(ctx, name)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%s of pool %s", text.Count(int(pool.GetCount()), "machine"), name)
	if err := s.confirm(ctx, "replace "+what); err != nil {
		return err
	}
	request := &croftv1.RollPoolRequest{Model: s.model(), Pool: name, ShownCount: s.shownCount(pool.GetCount())}
	if _, err := s.client.RollPool(ctx, request); err != nil {
		return err
	}
	s.notef("Replacing %s.", what)
	return nil
}

func newPoolRemove(s *session) *cobra.Command {
	return s.prints(s.waits(&cobra.Command{
		Use: "remove NAME", Short: "Remove a pool and its machines", Example: "  croft pool remove web --wait",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.poolNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			var response *croftv1.RemovePoolResponse
			err := s.askAgainIfChanged(func() (err error) {
				response, err = s.removePool(ctx, args[0])
				return err
			})
			if err != nil {
				return err
			}
			return s.followRemovals(ctx, response.GetRemovals(), false)
		}),
	}))
}

func (s *session) removePool(ctx context.Context, name string) (*croftv1.RemovePoolResponse, error) {
	pool, err := s.pool(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, fmt.Sprintf("remove pool %s and its %s", name, text.Count(int(pool.GetCount()), "machine"))); err != nil {
		return nil, err
	}
	return s.client.RemovePool(ctx, &croftv1.RemovePoolRequest{Model: s.model(), Pool: name, ShownCount: s.shownCount(pool.GetCount())})
}
